// Shader compilers give each array that a loop indexes memory of its own, for the whole shader.

#include "passes/sample/Arrays.h"

namespace nnc::sample {
namespace {

using thread::SharedOp;

/// A CUDA thread's local memory. Other APIs state no limit, or promise far less.
constexpr int64_t kMostBytes = int64_t{512} << 10;
constexpr int64_t kElementBytes = 4;

/// The op of the kernel's own block that holds the last access.
Operation *lastUseOf(SharedOp array) {
  Operation *last = array;
  for (Operation *user : array->getUsers())
    if (Operation *outer = array->getBlock()->findAncestorOpInBlock(*user);
        last->isBeforeInBlock(outer))
      last = outer;
  return last;
}

struct Slot {
  SharedOp array;
  Operation *lastUse;
};

/// Of the slots that are free for `wanted`, the nearest in size; null if there is none.
Slot *findFree(MutableArrayRef<Slot> slots, SharedOp wanted) {
  auto misfit = [&](Slot &slot) {
    return std::abs(int64_t(slot.array.getCount()) - int64_t(wanted.getCount()));
  };
  Slot *best = nullptr;
  for (Slot &slot : slots)
    if (slot.array.getElement() == wanted.getElement() && slot.lastUse->isBeforeInBlock(wanted) &&
        (!best || misfit(slot) < misfit(*best)))
      best = &slot;
  return best;
}

} // namespace

FailureOr<int64_t> reuseArrays(thread::KernelOp kernel) {
  SmallVector<Slot> slots;
  for (SharedOp array : llvm::make_early_inc_range(kernel.getOps<SharedOp>())) {
    Operation *lastUse = lastUseOf(array);
    Slot *slot = findFree(slots, array);
    if (!slot) {
      slots.push_back({array, lastUse});
      continue;
    }
    if (array.getCount() > slot->array.getCount()) {
      slot->array.setCount(array.getCount());
      slot->array->setLoc(array.getLoc());
    }
    slot->lastUse = lastUse;
    array.replaceAllUsesWith(slot->array.getResult());
    array.erase();
  }

  int64_t bytes = 0;
  SharedOp largest;
  for (auto [array, lastUse] : slots) {
    bytes += int64_t(array.getCount()) * kElementBytes;
    if (!largest || array.getCount() > largest.getCount())
      largest = array;
  }
  if (bytes > kMostBytes)
    return emitError(largest.getLoc())
           << "one sample needs " << bytes << " bytes of a thread's own memory, "
           << largest.getCount() * kElementBytes << " of them for this value, and the limit is "
           << kMostBytes << "; run a model of this size as a bundle";
  return bytes;
}

} // namespace nnc::sample
