// Registers are the scarcest memory of a fused kernel: the sums of the weights' gradients fill half
// of them for good. So only the tile in hand stays there, and the others wait in shared memory.
// Needs: tile code from fusion. Leaves: matrices where products and gathers need them.

#include "passes/schedule/Copies.h"
#include "passes/schedule/Layouts.h"
#include "passes/schedule/Rewrites.h"
#include "passes/schedule/Storage.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace nnc {
namespace {

/// A tile is read back from shared memory if it must wait for this many products; for one fewer if
/// it is there anyway.
constexpr int64_t kLongWait = 3;

class Placer {
public:
  Placer(thread::KernelOp kernel, const Device &device)
      : device(device), layouts(kernel, device), threads(int64_t(kernel.getThreads())) {}

  void place(Block &block);

private:
  Value copyOf(Value tile);
  void stage(OpOperand &operand);
  void fetchLateUses(Value tile);
  bool isCrowded(tile::DotOp dot) const;
  void startEarly(tile::DotOp dot);
  /// The products between the definition of a tile and a use.
  int64_t wait(OpOperand &use) const;

  const Device &device;
  LayoutChooser layouts;
  int64_t threads;
  /// The products of its block that have run when an op starts, and when it ends.
  DenseMap<Operation *, int64_t> productsBefore, productsAfter;
  DenseMap<Value, Value> copies;
};

Value Placer::copyOf(Value tile) {
  Value &copy = copies[tile];
  if (copy)
    return copy;
  bool forMatrixUnit = llvm::any_of(tile.getUsers(), [&](Operation *user) {
    auto dot = dyn_cast<tile::DotOp>(user);
    return dot && matrixUnitFor(device, dot) != tile::LayoutKind::Threads;
  });
  return copy = forMatrixUnit && isCopyable(tile) ? copyAtDefinition(device, tile)
                                                  : stageAtDefinition(device, tile, forMatrixUnit);
}

int64_t Placer::wait(OpOperand &use) const {
  Operation *user = use.get().getParentBlock()->findAncestorOpInBlock(*use.getOwner());
  return productsBefore.lookup(user) - productsAfter.lookup(use.get().getDefiningOp());
}

void Placer::stage(OpOperand &operand) {
  if (isa<tile::TileType>(operand.get().getType()))
    operand.set(copyOf(operand.get()));
}

void Placer::fetchLateUses(Value tile) {
  int64_t longWait = copies.contains(tile) ? kLongWait - 1 : kLongWait;
  SmallVector<std::pair<Operation *, OpOperand *>> late;
  for (OpOperand &use : tile.getUses())
    if (!isa<tile::ToSharedOp, tile::DotOp, scf::YieldOp>(use.getOwner()) && wait(use) >= longWait)
      late.emplace_back(tile.getParentBlock()->findAncestorOpInBlock(*use.getOwner()), &use);
  llvm::sort(late, [](auto &a, auto &b) { return a.first->isBeforeInBlock(b.first); });

  DenseMap<int64_t, Value> fetched;
  for (auto [user, use] : late) {
    Value &again = fetched[productsBefore.lookup(user)];
    if (!again) {
      Value copy = copyOf(tile);
      OpBuilder builder(user);
      again = tile::FromSharedOp::create(builder, tile.getLoc(), tile.getType(), copy);
    }
    use->set(again);
  }
}

// A wide product holds its rows until it ends, while the activations that will mask its result are
// fetched. Beside large sums there is no room for both, so it reads the copy that a sum has needed.
bool Placer::isCrowded(tile::DotOp dot) const {
  constexpr int64_t kForAddresses = 16;
  auto perThread = [&](Value tile) {
    tile::Extent extent = tile::extentOf(tile.getType());
    return extent.rows * extent.cols / threads;
  };
  auto loop = dyn_cast<scf::ForOp>(dot->getParentOp());
  bool isSummed = copies.contains(dot.getA());
  if (!loop || !layouts.isWide(dot) || !isSummed)
    return false;
  int64_t sums = llvm::sum_of(llvm::map_range(loop.getResults(), perThread));
  return sums + perThread(dot.getA()) / 2 + perThread(dot) * 3 / 2 + kForAddresses >
         device.registers;
}

// Wide products run in the order of their start, while their warps go on. So a layer's goes before
// the sums over rows that stand just ahead of it, and the maps that follow it overlap with those.
void Placer::startEarly(tile::DotOp dot) {
  if (!layouts.isWide(dot) || dot.getTransposeA())
    return;
  while (auto before = dyn_cast_if_present<tile::DotOp>(dot->getPrevNode())) {
    if (!before.getTransposeA())
      return;
    dot->moveBefore(before);
  }
}

void Placer::place(Block &block) {
  SmallVector<Operation *> ops = llvm::to_vector(llvm::make_pointer_range(block));
  int64_t products = 0;
  for (Operation *op : ops) {
    productsBefore[op] = products;
    op->walk([&](tile::DotOp) { ++products; });
    productsAfter[op] = products;
  }

  for (Operation *op : ops) {
    if (auto loop = dyn_cast<scf::ForOp>(op))
      place(*loop.getBody());
    if (auto gather = dyn_cast<tile::GatherOp>(op))
      stage(gather.getSourceMutable());
    if (auto dot = dyn_cast<tile::DotOp>(op)) {
      if (!layouts.takesRegisters(dot) || wait(dot.getAMutable()) >= kLongWait || isCrowded(dot) ||
          (device.asyncCopies && isCopyable(dot.getA())))
        stage(dot.getAMutable());
      stage(dot.getBMutable());
    }
  }

  for (Operation *op : ops)
    for (Value result : op->getResults())
      if (isa<tile::TileType>(result.getType()) && tile::extentOf(result.getType()).isFull() &&
          !isa<tile::BroadcastOp>(op))
        fetchLateUses(result);

  for (Operation *op : ops)
    if (auto dot = dyn_cast<tile::DotOp>(op))
      startEarly(dot);
}

} // namespace

void placeTiles(thread::KernelOp kernel, const Device &device) {
  Placer(kernel, device).place(*kernel.getBody());
}

} // namespace nnc
