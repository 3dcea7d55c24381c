// A product reads its matrix thousands of times a step and the optimizer writes it once, so the
// matrix is kept in the type and order that the product wants, padded so that no read needs a mask.

#include "dialects/nn/Expr.h"
#include "dialects/nn/Globals.h"
#include "passes/fusion/Passes.h"
#include "passes/fusion/Rows.h"
#include "passes/schedule/MatrixUnit.h"

#include "llvm/ADT/MapVector.h"

namespace nnc {
#define GEN_PASS_DEF_PACKWEIGHTSPASS
#include "passes/fusion/Passes.h.inc"

namespace {
using namespace fusion;
using nn::Expr;

/// How a tensor, seen as `rows` x `cols`, is packed.
struct Packing {
  int64_t rows, cols;
  bool transposed;
  Type element;
  /// The columns in a panel; 0 for a single panel.
  int64_t panel;

  /// A large matrix is read in windows, of any power of two up to 64 columns.
  static int64_t padded(int64_t size) { return roundUp(size, size > 64 ? 64 : 16); }

  RankedTensorType type() const {
    int64_t height = padded(transposed ? cols : rows), width = padded(transposed ? rows : cols);
    int64_t panelWidth = panel ? panel : width;
    return RankedTensorType::get({width / panelWidth, height, panelWidth}, element);
  }

  Expr matrixOf(Expr tensor) const {
    return convert(reshape(tensor, {rows, cols}), element, nn::MapKind::Narrow);
  }

  Expr pack(Expr tensor) const {
    Expr matrix = matrixOf(tensor);
    if (transposed)
      matrix = permute(matrix, {1, 0});
    for (int64_t axis : {0, 1})
      matrix = pad(matrix, axis, 0, padded(matrix.shape()[axis]) - matrix.shape()[axis]);
    ArrayRef<int64_t> shape = type().getShape();
    return permute(reshape(matrix, {shape[1], shape[0], shape[2]}), {1, 0, 2});
  }
};

class Packer {
public:
  explicit Packer(ModuleOp module) : device(Device::of(module)), globals(module) {}

  void packOperand(nn::ContractOp op);
  void refreshCaches(nn::EntryOp entry);
  void fillCaches(Location loc);

private:
  nn::GlobalOp parameterBehind(Value matrix) const;

  Device device;
  nn::Globals globals;
  llvm::MapVector<nn::GlobalOp, llvm::MapVector<nn::GlobalOp, Packing>> caches;
};

nn::GlobalOp Packer::parameterBehind(Value matrix) const {
  Operation *op = matrix.getDefiningOp();
  auto map = dyn_cast<nn::MapOp>(op);
  if (isa<nn::ReshapeOp>(op) || (map && map.getKind() == nn::MapKind::Narrow))
    return parameterBehind(op->getOperand(0));
  auto read = dyn_cast<nn::ReadOp>(op);
  nn::GlobalOp global = read ? globals.lookup(read.getGlobal()) : nullptr;
  return global && global.getRole() == nn::Role::Parameter ? global : nullptr;
}

void Packer::packOperand(nn::ContractOp op) {
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  Expr matrix(builder, op.getRhs());
  ArrayRef<int64_t> summed = op.getRhsAxes();
  int64_t rowAxes = nn::typeOf(op.getLhs()).getRank() - int64_t(summed.size());
  int64_t depth = staticSize(shapeOf(op.getLhs()).drop_front(rowAxes));
  int64_t width = staticSize(matrix.shape()) / depth;

  bool depthLast = isRun(summed, matrix.rank() - int64_t(summed.size()));
  if (!depthLast && !isRun(summed, 0)) {
    nn::Shape order(summed);
    for (int64_t axis : llvm::seq(matrix.rank()))
      if (!llvm::is_contained(summed, axis))
        order.push_back(axis);
    matrix = permute(matrix, order);
  }

  // A matrix unit reads one copy in both directions. Multiply-adds want the width contiguous.
  tile::LayoutKind unit = matrixUnitFor(device, matrix.element(), op.getTf32());
  bool plain = unit == tile::LayoutKind::Threads;
  Packing packing{.rows = depthLast ? width : depth,
                  .cols = depthLast ? depth : width,
                  .transposed = depthLast && plain,
                  .element = matrix.element(),
                  .panel = unit == tile::LayoutKind::Fragments ? kFragmentPanel
                           : plain                             ? 0
                                                               : device.cooperativeSize};
  Expr packed;
  if (nn::GlobalOp parameter = parameterBehind(matrix.value())) {
    std::string label = llvm::formatv("{0}.{1}x{2}{3}", parameter.getLabel(), packing.rows,
                                      packing.cols, packing.transposed ? ".transposed" : "");
    nn::GlobalOp cache = globals.get(parameter.getLoc(), nn::Role::Cache, label, packing.type());
    caches[parameter].insert({cache, packing});
    packed = read(builder, cache);
  } else {
    packed = packing.pack(matrix);
  }
  op.replaceAllUsesWith(nn::ProductOp::create(builder, op.getType(), op.getLhs(), packed.value(),
                                              rowAxes, depthLast && !plain, op.getTf32())
                            .getResult());
  op.erase();
}

void Packer::refreshCaches(nn::EntryOp entry) {
  DenseSet<StringRef> known;
  for (nn::ReadOp read : entry.getOps<nn::ReadOp>())
    known.insert(read.getGlobal());
  for (nn::WriteOp write : llvm::to_vector(entry.getOps<nn::WriteOp>())) {
    ImplicitLocOpBuilder builder(write.getLoc(), write);
    Expr value(builder, write.getValue());
    for (auto [cache, packing] : caches.lookup(globals.lookup(write.getGlobal()))) {
      // An entry that reads the parameter runs after the padding was written.
      if (known.contains(write.getGlobal()))
        nn::RepackOp::create(builder, cache.getSymName(), packing.matrixOf(value).value(),
                             packing.transposed ? ArrayRef<int64_t>{1, 0} : ArrayRef<int64_t>{0, 1},
                             1);
      else
        nn::write(cache, packing.pack(value));
    }
  }
}

void Packer::fillCaches(Location loc) {
  nn::EntryOp prepare = globals.findEntry("prepare");
  if (!prepare)
    prepare = globals.addEntry(loc, "prepare");
  auto builder = ImplicitLocOpBuilder::atBlockEnd(loc, prepare.getBody());
  for (auto &[parameter, copies] : caches)
    for (auto &[cache, packing] : copies)
      nn::write(cache, packing.pack(read(builder, parameter)));
}

struct PackWeightsPass : impl::PackWeightsPassBase<PackWeightsPass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    Packer packer(module);
    auto entries = llvm::to_vector(module.getOps<nn::EntryOp>());
    for (nn::EntryOp entry : entries)
      for (nn::ContractOp op : llvm::make_early_inc_range(entry.getOps<nn::ContractOp>()))
        if (!isAccumulation(op))
          packer.packOperand(op);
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
