// A matmul reads its matrix thousands of times in a training step, and the optimizer writes it
// once. So the matrix is kept in the type and order that the matmul wants, padded so that no read
// needs a mask. A weight that is stored narrow stays as it is, and its matmul decodes it.

#include "dialects/nn/Expr.h"
#include "dialects/nn/Globals.h"
#include "passes/analysis/Decoding.h"
#include "passes/analysis/LaneOrder.h"
#include "passes/analysis/Operands.h"
#include "passes/graph/Averages.h"
#include "passes/plan/GroupLimits.h"
#include "passes/prepare/Passes.h"
#include "passes/schedule/MatrixUnit.h"

#include "llvm/ADT/MapVector.h"

namespace nnc {
#define GEN_PASS_DEF_PACKWEIGHTSPASS
#include "passes/prepare/Passes.h.inc"

namespace {
using nn::Expr;

Expr inLaneOrder(Expr panels) {
  using namespace lane_order;
  nn::Shape whole(panels.shape()), digits{whole[0], whole[1] / kSide}, order{0, 1};
  llvm::append_range(digits, kRowDigits);
  llvm::append_range(digits, kColumnDigits);
  for (int64_t digit : kStoredDigits)
    order.push_back(2 + digit);
  return reshape(permute(reshape(panels, digits), order), whole);
}

/// How a tensor becomes a packed matrix.
struct Packing {
  /// The tensor is seen in `shape`. Of its axes in `order`, the first `rowAxes` make the rows.
  nn::Shape shape, order;
  int64_t rowAxes;
  Type element;
  /// The columns in a panel; 0 for a single panel.
  int64_t panel;
  /// Whether it is a table, which a gather reads.
  bool table = false;
  /// The columns, and the rows of each panel, beyond the padding.
  int64_t gap = 0, spareRows = 0;
  bool laneOrder = false;

  int64_t padded(int64_t size) const { return table ? size : fusion::paddedSide(size); }

  int64_t paddedRows() const { return padded(rows()) + spareRows; }
  int64_t paddedCols() const { return padded(cols()) + gap; }

  int64_t rows() const {
    return staticSize(nn::picked(shape, ArrayRef(order).take_front(rowAxes)));
  }
  int64_t cols() const { return staticSize(shape) / rows(); }

  RankedTensorType type() const {
    int64_t width = paddedCols(), panelWidth = panel ? panel : width;
    return RankedTensorType::get({width / panelWidth, paddedRows(), panelWidth}, element);
  }

  /// Tells the packings of one tensor apart.
  std::string name() const {
    std::string sizes = llvm::formatv("{0:$[x]}", llvm::iterator_range(shape));
    std::string axes = llvm::formatv("{0:$[_]}", llvm::iterator_range(order));
    return llvm::formatv("{0}.{1}.{2}{3}", sizes, axes, rowAxes, table ? ".table" : "");
  }

  Expr narrowed(Expr tensor) const {
    return convert(reshape(tensor, shape), element, nn::MapKind::Narrow);
  }

  Expr pack(Expr tensor) const {
    Expr matrix = reshape(permute(narrowed(tensor), order), {rows(), cols()});
    matrix = pad(pad(matrix, 0, 0, paddedRows() - rows()), 1, 0, paddedCols() - cols());
    ArrayRef<int64_t> packed = type().getShape();
    Expr panels = permute(reshape(matrix, {packed[1], packed[0], packed[2]}), {1, 0, 2});
    return laneOrder ? inLaneOrder(panels) : panels;
  }

  /// The same packing of the tensor that `view` permutes, if each axis here is whole axes of that.
  std::optional<Packing> before(nn::PermuteOp view) const {
    ArrayRef<int64_t> sizes = shapeOf(view);
    SmallVector<nn::Shape> parts(shape.size());
    size_t next = 0;
    for (auto [size, axes] : llvm::zip(shape, parts)) {
      int64_t covered = 1;
      for (; next < sizes.size() && (covered < size || sizes[next] == 1); ++next) {
        covered *= sizes[next];
        axes.push_back(view.getAxes()[next]);
      }
      if (covered != size)
        return std::nullopt;
    }
    Packing earlier = *this;
    earlier.shape = nn::Shape(shapeOf(view.getInput()));
    earlier.order.clear();
    earlier.rowAxes = 0;
    for (auto [position, axis] : llvm::enumerate(order)) {
      earlier.order.append(parts[axis]);
      earlier.rowAxes += int64_t(position) < rowAxes ? std::ssize(parts[axis]) : 0;
    }
    return earlier;
  }
};

class Packer {
public:
  explicit Packer(ModuleOp module) : device(Device::of(module)), globals(module) {}

  void packOperand(nn::ContractOp op);
  void packTable(nn::GatherOp op);
  void refreshCaches(nn::EntryOp entry);
  void fillCaches(Location loc);

private:
  nn::GlobalOp cacheFor(Value matrix, const Packing &packing);
  bool isStoredNarrow(Value matrix) const;

  Device device;
  nn::Globals globals;
  llvm::MapVector<nn::GlobalOp, llvm::MapVector<nn::GlobalOp, Packing>> caches;
};

/// Whether the matrix is no more than a few maps away from a weight that is stored narrow.
bool Packer::isStoredNarrow(Value matrix) const {
  constexpr int64_t kFewMaps = 4;
  auto isWeight = [&](Value value) {
    auto read = value.getDefiningOp<nn::ReadOp>();
    return read ? globals.lookup(read.getGlobal()).getStorage().has_value()
                : decodes(value.getDefiningOp()) && !isSum(value.getDefiningOp());
  };
  bool hasWeight = false, hasMore = false;
  walkOperands(matrix, [&](Value value) {
    if (isWeight(value)) {
      hasWeight = true;
      return false;
    }
    hasMore |= isSum(value.getDefiningOp()) || hasBatch(shapeOf(value));
    return !hasMore;
  });
  return hasWeight && !hasMore && !costExceeds(matrix, kFewMaps, isWeight);
}

// Null unless the matrix is a whole parameter, or its trained copy, in some order.
nn::GlobalOp Packer::cacheFor(Value matrix, const Packing &packing) {
  Operation *op = matrix.getDefiningOp();
  if (isa<nn::ReshapeOp>(op) || isNarrowing(op))
    return cacheFor(op->getOperand(0), packing);
  if (auto view = dyn_cast<nn::PermuteOp>(op)) {
    std::optional<Packing> earlier = packing.before(view);
    return earlier ? cacheFor(view.getInput(), *earlier) : nullptr;
  }
  auto read = dyn_cast<nn::ReadOp>(op);
  nn::GlobalOp parameter = read ? globals.lookup(read.getGlobal()) : nullptr;
  if (!parameter || !holdsWeights(parameter) || parameter.getStorage())
    return nullptr;
  // One parameter may serve matmuls of two precisions.
  std::string label = llvm::formatv("{0}.{1}.{2}.{3}", parameter.getLabel(), packing.name(),
                                    packing.element, packing.panel);
  nn::GlobalOp cache = globals.get(parameter.getLoc(), nn::Role::Cache, label, packing.type());
  caches[parameter].insert({cache, packing});
  return cache;
}

nn::MatmulOp replaceWithMatmul(nn::ContractOp op, Expr packed, bool transposed, bool laneOrder) {
  int64_t rowAxes = nn::typeOf(op.getLhs()).getRank() - std::ssize(op.getLhsAxes());
  auto matmul = nn::MatmulOp::create(packed.builder(), op.getType(), op.getLhs(), packed.value(),
                                     rowAxes, transposed, op.getTf32(), laneOrder, false,
                                     op.getSplit(), op.getShowsOverflow());
  op.replaceAllUsesWith(matmul.getResult());
  op.erase();
  return matmul;
}

void Packer::packOperand(nn::ContractOp op) {
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  Expr matrix(builder, op.getRhs());
  nn::Shape summed(op.getRhsAxes()), kept = nn::otherAxes(matrix.rank(), summed);
  if (isStoredNarrow(matrix.value())) {
    bool transposed = !isRun(summed, 0);
    nn::Shape order = transposed ? kept : summed;
    int64_t rows = staticSize(nn::picked(matrix.shape(), order));
    order.append(transposed ? summed : kept);
    Expr panel = reshape(permute(matrix, order), {1, rows, staticSize(matrix.shape()) / rows});
    return markDecoding(replaceWithMatmul(op, panel, transposed, false));
  }

  // Multiply-adds want the width contiguous. A matrix unit reads one copy in both directions, and
  // fastest where the depth is contiguous. But drivers load a cooperative matrix from a buffer two
  // bytes at a time, so where its layout is known, each direction gets a copy in lane order.
  const MatrixUnit *unit = device.subgroupUnitFor(matrix.element(), op.getTf32());
  bool laneOrder = unit && unit->layout == MatrixLayout::Probed &&
                   (!matrix.element().isF32() || unit->holdsWideFragments());
  bool transposed = unit && !laneOrder && !isRun(summed, 0);
  Packing packing{.shape = nn::Shape(matrix.shape()),
                  .order = transposed ? kept : summed,
                  .rowAxes = std::ssize(transposed ? kept : summed),
                  .element = matrix.element(),
                  .panel = !unit                   ? 0
                           : unit->isCooperative() ? device.matrixBlock()
                                                   : kFragmentPanel,
                  .laneOrder = laneOrder};
  packing.order.append(transposed ? summed : kept);
  // A CPU streams a wide matrix block by block, each from its own panel. Panels, or the rows of a
  // narrower matrix, that are a large power of two apart would compete for a few sets of the cache.
  constexpr int64_t kLine = 16;
  if (!device.scratchpad && packing.cols() > fusion::widestRow(device)) {
    packing.panel = fusion::kCpuBlockSide;
    packing.spareRows = 1;
  } else if (!device.scratchpad && packing.padded(packing.cols()) % (8 * kLine) == 0) {
    packing.gap = kLine;
  }
  nn::GlobalOp cache = cacheFor(matrix.value(), packing);
  replaceWithMatmul(op, cache ? read(builder, cache) : packing.pack(matrix), transposed, laneOrder);
}

void Packer::packTable(nn::GatherOp op) {
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  Expr table(builder, op.getTable());
  if (!isNarrowing(op.getTable().getDefiningOp()))
    return;
  Packing packing{
      nn::Shape(table.shape()), nn::otherAxes(table.rank(), {}), 1, table.element(), 0, true};
  if (nn::GlobalOp cache = cacheFor(table.value(), packing))
    op.getTableMutable().assign(reshape(read(builder, cache), table.shape()).value());
}

void Packer::refreshCaches(nn::EntryOp entry) {
  DenseSet<StringRef> known;
  for (nn::ReadOp read : entry.getOps<nn::ReadOp>())
    known.insert(read.getGlobal());
  for (nn::WriteOp write : llvm::to_vector(entry.getOps<nn::WriteOp>())) {
    ImplicitLocOpBuilder builder(write.getLoc(), write);
    Expr value(builder, write.getValue());
    for (auto [cache, packing] : caches.lookup(globals.lookup(write.getGlobal()))) {
      auto repack = [&](Expr narrow, DenseI64ArrayAttr shape) {
        nn::RepackOp::create(builder, cache.getSymName(), narrow.value(), write.getRows(), shape,
                             packing.order, packing.rowAxes, packing.laneOrder);
      };
      // The padding is written once, before any entry that reads the parameter can run.
      if (write.getRows())
        repack(convert(value, packing.element, nn::MapKind::Narrow),
               builder.getDenseI64ArrayAttr(packing.shape));
      else if (known.contains(write.getGlobal()))
        repack(packing.narrowed(value), nullptr);
      else
        nn::write(cache, packing.pack(value));
    }
  }
}

/// A weight beyond f16 becomes a NaN. As an infinity it would spoil one column, which a relu hides.
Expr showingOverflow(Expr weight, const Packing &packing) {
  constexpr double kRoundsToInfinity = 65520;
  if (!packing.element.isF16() || packing.table)
    return weight;
  return select(map(nn::MapKind::Abs, {weight}) < kRoundsToInfinity, weight,
                weight.scalar(std::numeric_limits<double>::quiet_NaN()));
}

void Packer::fillCaches(Location loc) {
  nn::EntryOp prepare = globals.findEntry("prepare");
  if (!prepare)
    prepare = globals.addEntry(loc, "prepare");
  auto builder = ImplicitLocOpBuilder::atBlockEnd(loc, prepare.getBody());
  for (auto &[parameter, copies] : caches)
    for (auto &[cache, packing] : copies)
      nn::write(cache, packing.pack(showingOverflow(read(builder, parameter), packing)));
}

struct PackWeightsPass : impl::PackWeightsPassBase<PackWeightsPass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    Packer packer(module);
    auto entries = llvm::to_vector(module.getOps<nn::EntryOp>());
    for (nn::EntryOp entry : entries)
      for (nn::ContractOp op : llvm::make_early_inc_range(entry.getOps<nn::ContractOp>()))
        if (!isAccumulation(op) && op.getGroups() == 0)
          packer.packOperand(op);
    for (nn::EntryOp entry : entries)
      entry.walk([&](nn::GatherOp op) { packer.packTable(op); });
    for (nn::EntryOp entry : entries)
      packer.refreshCaches(entry);
    packer.fillCaches(module.getLoc());

    for (nn::EntryOp entry : entries)
      for (Operation &op : llvm::make_early_inc_range(llvm::reverse(*entry.getBody())))
        if (isOpTriviallyDead(&op))
          op.erase();
  }
};

} // namespace
} // namespace nnc
