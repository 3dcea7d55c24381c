// A linear scan over the arrays of a kernel, in which each takes the place of a dead one if it can.
// Needs: each array declared just before its first use. Leaves: arrays that fit in a thread.

#include "passes/sample/Passes.h"

namespace nnc {

#define GEN_PASS_DEF_REUSEARRAYSPASS
#include "passes/sample/Passes.h.inc"

namespace {

using sample::localBytesOf;
using thread::SharedOp;

/// A CUDA thread's local memory. Other APIs state no limit, or promise far less.
constexpr int64_t kMostBytes = int64_t{512} << 10;

/// The op of the kernel's own block that holds the last access.
Operation *lastUseOf(SharedOp array) {
  Operation *last = array;
  for (Operation *user : array->getUsers())
    if (Operation *outer = array->getBlock()->findAncestorOpInBlock(*user);
        last->isBeforeInBlock(outer))
      last = outer;
  return last;
}

struct LiveRange {
  SharedOp array;
  Operation *lastUse;
};

/// Of the arrays that are dead where `wanted` is declared, the nearest in size; null if none is.
LiveRange *findDead(MutableArrayRef<LiveRange> ranges, SharedOp wanted) {
  auto misfit = [&](LiveRange &range) {
    return std::abs(int64_t(range.array.getCount()) - int64_t(wanted.getCount()));
  };
  LiveRange *best = nullptr;
  for (LiveRange &range : ranges)
    if (range.array.getElement() == wanted.getElement() && range.lastUse->isBeforeInBlock(wanted) &&
        (!best || misfit(range) < misfit(*best)))
      best = &range;
  return best;
}

void reuseArrays(thread::KernelOp kernel) {
  SmallVector<LiveRange> ranges;
  for (SharedOp array : llvm::make_early_inc_range(kernel.getOps<SharedOp>())) {
    Operation *lastUse = lastUseOf(array);
    LiveRange *dead = findDead(ranges, array);
    if (!dead) {
      ranges.push_back({array, lastUse});
      continue;
    }
    if (array.getCount() > dead->array.getCount()) {
      dead->array.setCount(array.getCount());
      dead->array->setLoc(array.getLoc());
    }
    dead->lastUse = lastUse;
    array.replaceAllUsesWith(dead->array.getResult());
    array.erase();
  }
}

LogicalResult checkSize(thread::KernelOp kernel) {
  int64_t bytes = 0;
  SharedOp largest;
  for (SharedOp array : kernel.getOps<SharedOp>()) {
    bytes += localBytesOf(array);
    if (!largest || array.getCount() > largest.getCount())
      largest = array;
  }
  if (bytes <= kMostBytes)
    return success();
  return emitError(largest.getLoc())
         << "one sample needs " << bytes << " bytes of a thread's own memory, "
         << localBytesOf(largest) << " of them for this value, and the limit is " << kMostBytes
         << "; run a model of this size as a bundle";
}

struct ReuseArraysPass : impl::ReuseArraysPassBase<ReuseArraysPass> {
  void runOnOperation() override {
    reuseArrays(getOperation());
    if (failed(checkSize(getOperation())))
      signalPassFailure();
  }
};

} // namespace
} // namespace nnc
