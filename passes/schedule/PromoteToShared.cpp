// Registers are the scarcest memory of a fused kernel: the accumulators of weight gradients fill
// half of them from start to end. So only the tile in use stays there, and the others wait in
// shared memory. Where that is scarcer still, the plan asks for late copies.
// Needs: tile code as emitted. Leaves: matrices where matmuls and gathers need them.

#include "dialects/nnc/Dialect.h"
#include "passes/schedule/Copies.h"
#include "passes/schedule/Layouts.h"
#include "passes/schedule/Rewrites.h"
#include "passes/schedule/Storage.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace nnc {
namespace {

/// A tile is read back from shared memory if it must wait for this many matmuls; for one fewer if
/// it is there anyway.
constexpr int64_t kLongWait = 3;

class Promoter {
public:
  Promoter(thread::KernelOp kernel, const Device &device)
      : device(device), layouts(kernel, device), threads(int64_t(kernel.getThreads())) {}

  void run(Block &block);

private:
  Value copyOf(Value tile);
  void promote(OpOperand &operand);
  void copyLate(ArrayRef<tile::DotOp> dots);
  void copyLate(Block &block);
  void reloadLateUses(Value tile);
  void transposeEpilogue(tile::ReduceOp sum);
  bool isCrowded(tile::DotOp dot) const;
  void startEarly(tile::DotOp dot);
  /// The matmuls between the definition of a tile and a use.
  int64_t wait(OpOperand &use) const;

  const Device &device;
  LayoutChooser layouts;
  int64_t threads;
  /// The matmuls of its block that have run when an op starts, and when it ends.
  DenseMap<Operation *, int64_t> matmulsBefore, matmulsAfter;
  DenseMap<Value, Value> copies;
};

Value Promoter::copyOf(Value tile) {
  Value &copy = copies[tile];
  if (copy)
    return copy;
  bool forMatrixUnit = llvm::any_of(tile.getUsers(), [&](Operation *user) {
    auto dot = dyn_cast<tile::DotOp>(user);
    return dot && matrixUnitFor(device, dot) != tile::LayoutKind::Threads;
  });
  return copy = forMatrixUnit && isCopyable(tile)
                    ? copyAtDefinition(device, tile)
                    : toSharedAtDefinition(device, tile, forMatrixUnit);
}

int64_t Promoter::wait(OpOperand &use) const {
  Operation *user = use.get().getParentBlock()->findAncestorOpInBlock(*use.getOwner());
  return matmulsBefore.lookup(user) - matmulsAfter.lookup(use.get().getDefiningOp());
}

void Promoter::promote(OpOperand &operand) {
  if (isa<tile::TileType>(operand.get().getType()))
    operand.set(copyOf(operand.get()));
}

// Each matmul becomes one for each part of the rows, whose copies can then share their space.
void Promoter::copyLate(ArrayRef<tile::DotOp> dots) {
  tile::DotOp last = dots.back();
  auto part = int64_t(last.getLateCopyRows());
  int64_t rows = tile::extentOf(last.getA().getType()).rows;
  OpBuilder builder(last->getBlock(), std::next(last->getIterator()));
  auto sums = llvm::map_to_vector(dots, [](tile::DotOp dot) -> Value { return dot.getSum(); });
  for (int64_t first = 0; first < rows; first += part) {
    DenseMap<Value, Value> parts;
    for (tile::DotOp dot : dots) {
      for (Value whole : {dot.getA(), dot.getB()}) {
        if (parts.contains(whole))
          continue;
        auto type = cast<tile::TileType>(whole.getType());
        Type some = tile::typeFor({part, type.getCols()}, type.getElement());
        parts[whole] = tile::ToSharedOp::create(
            builder, whole.getLoc(), sharedTypeFor(device, some, true), whole,
            /*padded=*/true, nullptr, false, /*late=*/true, first);
      }
    }
    for (auto [each, sum] : llvm::zip(dots, sums)) {
      tile::DotOp dot = each;
      sum = tile::DotOp::create(
          builder, dot.getLoc(), dot.getType(), parts[dot.getA()], parts[dot.getB()], sum,
          {.transposeA = true, .tf32 = dot.getTf32(), .split = dot.getSplit()});
    }
  }
  for (auto [each, sum] : llvm::zip(dots, sums)) {
    tile::DotOp dot = each;
    dot.replaceAllUsesWith(sum);
    dot.erase();
  }
}

// The gradients of a layer's weight and bias share the copy of their common operand.
void Promoter::copyLate(Block &block) {
  SmallVector<tile::DotOp> together;
  for (tile::DotOp dot : llvm::to_vector(block.getOps<tile::DotOp>())) {
    auto canJoin = [&](tile::DotOp earlier) {
      return dot.getLateCopyRows() == earlier.getLateCopyRows() &&
             (dot.getA() == earlier.getA() || dot.getB() == earlier.getB()) &&
             llvm::all_of(earlier->getUsers(), llvm::IsaPred<scf::YieldOp>);
    };
    if (!llvm::all_of(together, canJoin))
      copyLate(std::exchange(together, {}));
    if (dot.getLateCopyRows() != 0)
      together.push_back(dot);
  }
  if (!together.empty())
    copyLate(together);
}

void Promoter::reloadLateUses(Value tile) {
  // In a recurrence, each barrier would lengthen every step.
  constexpr int64_t kFewRegisters = 8;
  tile::Extent extent = tile::extentOf(tile.getType());
  if (waitsInRegisters(tile) || (attr::Recurrence::of(tile.getParentBlock()->getParentOp()) &&
                                 extent.rows * extent.cols <= kFewRegisters * threads))
    return;
  int64_t longWait = copies.contains(tile) ? kLongWait - 1 : kLongWait;
  SmallVector<std::pair<Operation *, OpOperand *>> late;
  for (OpOperand &use : tile.getUses())
    if (!isa<tile::ToSharedOp, tile::DotOp, scf::YieldOp>(use.getOwner()) && wait(use) >= longWait)
      late.emplace_back(tile.getParentBlock()->findAncestorOpInBlock(*use.getOwner()), &use);
  llvm::sort(late, [](auto &a, auto &b) { return a.first->isBeforeInBlock(b.first); });

  DenseMap<int64_t, Value> reloaded;
  for (auto [user, use] : late) {
    Value &again = reloaded[matmulsBefore.lookup(user)];
    if (!again) {
      Value copy = copyOf(tile);
      OpBuilder builder(user);
      again = tile::FromSharedOp::create(builder, tile.getLoc(), tile.getType(), copy);
    }
    use->set(again);
  }
}

// A sum down the columns needs the layout of threads. If all that it takes from a matrix unit is
// one narrow tile, that tile changes its layout, in half the bytes and once for all that follows.
void Promoter::transposeEpilogue(tile::ReduceOp sum) {
  SetVector<Value> parts, narrow;
  parts.insert(sum.getInput());
  for (size_t next = 0; next < parts.size(); ++next) {
    Operation *op = parts[next].getDefiningOp();
    if (!op || !tile::extentOf(parts[next].getType()).isFull())
      continue;
    if (isa<tile::DotOp, scf::ForOp>(op))
      return;
    if (auto map = dyn_cast<tile::MapOp>(op); map && map.getKind() == nn::MapKind::Narrow)
      narrow.insert(map);
    else if (map)
      parts.insert_range(map.getInputs());
  }
  for (Value tile : narrow) {
    auto endsEpilogue = [&](Operation *op) {
      return !isa<tile::DotOp>(op) || op->isBeforeInBlock(tile.getDefiningOp());
    };
    if (tile.getParentBlock() != sum->getBlock() || copies.contains(tile) ||
        matmulsBefore.lookup(tile.getDefiningOp()) == 0 ||
        matmulsBefore.lookup(tile.getDefiningOp()) != matmulsBefore.lookup(sum) ||
        !llvm::all_of(tile.getUsers(), [&](Operation *user) {
          return user->getBlock() == sum->getBlock() && endsEpilogue(user) &&
                 matmulsBefore.lookup(user) == matmulsBefore.lookup(sum);
        }))
      continue;
    Operation *copy = copyOf(tile).getDefiningOp();
    OpBuilder builder(copy->getBlock(), std::next(copy->getIterator()));
    tile.replaceAllUsesExcept(
        tile::FromSharedOp::create(builder, tile.getLoc(), tile.getType(), copy->getResult(0)),
        copy);
  }
}

// Whether keeping `a` in registers would spill. A warpgroup MMA holds it until it ends, while the
// activations that mask its result are read back. If a weight gradient has put `a` in shared memory
// anyway, it can read that copy instead.
bool Promoter::isCrowded(tile::DotOp dot) const {
  constexpr int64_t kForAddresses = 16;
  auto perThread = [&](Value tile) {
    tile::Extent extent = tile::extentOf(tile.getType());
    return extent.rows * extent.cols / threads;
  };
  auto loop = dyn_cast<scf::ForOp>(dot->getParentOp());
  bool isSummed = copies.contains(dot.getA());
  if (!loop || !layouts.usesWarpgroups(dot) || !isSummed)
    return false;
  int64_t sums = llvm::sum_of(llvm::map_range(loop.getResults(), perThread));
  return sums + perThread(dot.getA()) / 2 + perThread(dot) * 3 / 2 + kForAddresses >
         device.registers;
}

// Warpgroup MMAs run asynchronously, in the order of their start. So one that has an epilogue moves
// ahead of the weight gradients just before it, which then overlap with that epilogue.
void Promoter::startEarly(tile::DotOp dot) {
  if (!layouts.usesWarpgroups(dot) || dot.getTransposeA())
    return;
  while (auto before = dyn_cast_if_present<tile::DotOp>(dot->getPrevNode())) {
    if (!before.getTransposeA())
      return;
    dot->moveBefore(before);
  }
}

void Promoter::run(Block &block) {
  copyLate(block);
  SmallVector<Operation *> ops = llvm::to_vector(llvm::make_pointer_range(block));
  int64_t matmuls = 0;
  for (Operation *op : ops) {
    matmulsBefore[op] = matmuls;
    // Late copies mean that shared memory has no room, so waiting for their matmuls never counts.
    op->walk([&](tile::DotOp dot) {
      auto copy = dot.getA().getDefiningOp<tile::ToSharedOp>();
      matmuls += !copy || !copy.getLate();
    });
    matmulsAfter[op] = matmuls;
  }

  // A copy beats a load into registers only if the threads need not wait for it.
  bool copiesAhead = device.asyncCopies || attr::PipelineStages::of(block.getParentOp());
  for (Operation *op : ops) {
    if (auto loop = dyn_cast<scf::ForOp>(op))
      run(*loop.getBody());
    if (auto gather = dyn_cast<tile::GatherOp>(op))
      promote(gather.getSourceMutable());
    if (auto dot = dyn_cast<tile::DotOp>(op)) {
      if (!layouts.takesRegisters(dot) || wait(dot.getAMutable()) >= kLongWait || isCrowded(dot) ||
          (copiesAhead && isCopyable(dot.getA())))
        promote(dot.getAMutable());
      promote(dot.getBMutable());
    }
  }

  for (Operation *op : ops)
    for (Value result : op->getResults())
      if (isa<tile::TileType>(result.getType()) && tile::extentOf(result.getType()).isFull() &&
          !isa<tile::BroadcastOp>(op))
        reloadLateUses(result);

  for (auto sum : block.getOps<tile::ReduceOp>())
    if (!device.matrixUnits.empty() && tile::extentOf(sum.getInput().getType()).isFull() &&
        tile::extentOf(sum.getType()).cols != tile::kUniform)
      transposeEpilogue(sum);

  for (Operation *op : ops)
    if (auto dot = dyn_cast<tile::DotOp>(op))
      startEarly(dot);
}

} // namespace

void promoteToShared(thread::KernelOp kernel, const Device &device) {
  Promoter(kernel, device).run(*kernel.getBody());
  LayoutChooser layouts(kernel, device);
  auto usesWarpgroups = [&](Operation *op) {
    return isa<tile::DotOp>(op) && layouts.usesWarpgroups(cast<tile::DotOp>(op));
  };
  kernel.walk([&](tile::ToSharedOp copy) {
    if (copy.getDirect() && llvm::all_of(copy->getUsers(), usesWarpgroups))
      swizzle(copy, device);
  });
}

} // namespace nnc
