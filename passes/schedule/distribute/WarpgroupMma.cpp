// Matmuls that the warps of a warpgroup do together. The matrix unit reads shared memory by itself
// and runs asynchronously, so each MMA is a start and a later wait.

#include "dialects/nnc/Dialect.h"
#include "passes/schedule/distribute/Runs.h"

#include <deque>

namespace nnc::distribution {
namespace {

/// The registers of one row of blocks, in the order of the instruction's accumulators.
SmallVector<Slot> accumulatorsOf(const Geometry &geometry, int64_t down) {
  SmallVector<Slot> slots;
  for (int64_t number : llvm::seq(roundUp(geometry.extent.cols, kFragmentPanel) / 2))
    slots.push_back({down, number / geometry.elements, number % geometry.elements});
  return slots;
}

void finish(OpBuilder &builder, ValueRange started, size_t pending) {
  auto wait = thread::AwaitMmaOp::create(builder, started.front().getLoc(), started.getTypes(),
                                         started, pending);
  for (auto [value, finished] : llvm::zip(started, wait.getFinished()))
    value.replaceAllUsesExcept(finished, wait);
}

/// Ends a trip with a wait for the MMAs of the one before, and the loop with a wait for the last.
void awaitInNextTrip(scf::YieldOp yield, size_t running) {
  auto loop = cast<scf::ForOp>(yield->getParentOp());
  ImplicitLocOpBuilder b(yield.getLoc(), yield);
  thread::AwaitMmaOp::create(b, TypeRange(), ValueRange(), running);
  SmallVector<Value> started;
  for (auto [next, result] : llvm::zip(yield.getResults(), loop.getResults()))
    if (next.getDefiningOp<thread::WarpgroupMmaOp>())
      started.push_back(result);
  b.setInsertionPointAfter(loop);
  finish(b, started, 0);
}

} // namespace

void lowerWarpgroupMma(Registers &registers, tile::DotOp op) {
  Positions &positions = registers.positions;
  Geometry geometry = registers.geometryOf(op);
  Matrix right = registers.matrixOf(op.getB());
  const MatrixUnit &unit = *registers.device.warpgroupUnitFor(right.type.getElement());
  int64_t depth = roundUp(op.getTransposeB() ? right.type.getCols() : right.type.getRows(), unit.k);
  bool isInShared = isa<tile::MatrixType>(op.getA().getType());
  auto rowsOf = [&](int64_t down) {
    SmallVector<Value> pairs;
    for (int64_t across : llvm::seq(isInShared ? 0 : depth / unit.k))
      for (int64_t element = 0; element < geometry.elements; element += 2)
        pairs.push_back(registers.getPair(op.getA(), {down, across, element}));
    return pairs;
  };
  auto sumsOf = [&](int64_t down) {
    SmallVector<Value> sums;
    if (op.getSum())
      for (Slot slot : accumulatorsOf(geometry, down))
        sums.push_back(registers.get(op.getSum(), slot));
    return sums;
  };

  for (int64_t down : llvm::seq(geometry.repeats.rows)) {
    std::pair<Value, int64_t> start{positions.integer(0), 0};
    int64_t stride = 0, panel = kFragmentPanel;
    if (isInShared) {
      Matrix left = registers.matrixOf(op.getA());
      Offset group = positions.quotient(positions.thread(), unit.subgroups * unit.subgroupSize);
      Offset first =
          positions.sum(positions.times(group, unit.m), {nullptr, geometry.least({down}).rows});
      Position corner = op.getTransposeA() ? Position{{}, first} : Position{first, {}};
      start = registers.addressIn(left, positions.inMatrix(left.type, corner));
      stride = left.type.getPanelStride();
      panel = left.type.getPanel();
    }
    SmallVector<Value> rows = rowsOf(down), sums = sumsOf(down);
    SmallVector<Slot> slots = accumulatorsOf(geometry, down);
    auto mma = thread::WarpgroupMmaOp::create(
        registers.builder(), SmallVector<Type>(slots.size(), op.getType().getElement()), rows,
        right.memory, start.first, right.start ? right.start : positions.integer(0), sums,
        right.type.getElement(), depth, ArrayRef{start.second, stride},
        ArrayRef{right.constant, right.type.getPanelStride()}, op.getTransposeA(),
        op.getTransposeB(), panel, right.type.getPanel());
    for (auto [slot, sum] : llvm::zip(slots, mma.getD()))
      registers.set(op, slot, sum);
    if (!isInShared && op.getB().getParentBlock() != op->getBlock())
      registers.longMmas.onStableMemory.insert(mma);
    if (isInShared && attr::OutlastsTrip::of(op))
      registers.longMmas.outlastingTrip.insert(mma);
  }
}

void awaitWarpgroupMmas(Block &block, const LongMmas &longMmas) {
  std::deque<Operation *> running;
  // Inserts a wait, ahead of `before`, for the running MMAs up to the last one that `matters`.
  auto await = [&](Operation *before, function_ref<bool(Operation *)> matters) {
    auto end = std::find_if(running.rbegin(), running.rend(), matters).base();
    SmallVector<Value> started;
    for (Operation *mma : llvm::make_range(running.begin(), end))
      llvm::append_range(started, mma->getResults());
    running.erase(running.begin(), end);
    if (started.empty())
      return;
    OpBuilder builder(before);
    finish(builder, started, running.size());
  };

  for (Operation &op : block) {
    auto outlasts = [&](Operation *mma) { return longMmas.outlastingTrip.contains(mma); };
    if (isa<scf::YieldOp>(op) && !running.empty() && llvm::all_of(running, outlasts))
      return awaitInNextTrip(cast<scf::YieldOp>(op), running.size());
    bool ends = op.getNumRegions() != 0 || op.hasTrait<OpTrait::IsTerminator>();
    if (!running.empty())
      await(&op, [&](Operation *mma) {
        return ends || (isa<thread::BarrierOp>(op) && !longMmas.onStableMemory.contains(mma)) ||
               llvm::any_of(op.getOperands(), [&](Value v) { return v.getDefiningOp() == mma; });
      });
    for (Region &region : op.getRegions())
      for (Block &inner : region)
        awaitWarpgroupMmas(inner, longMmas);
    if (isa<thread::WarpgroupMmaOp>(op))
      running.push_back(&op);
  }
}

} // namespace nnc::distribution
