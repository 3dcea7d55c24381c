// There is one shared array for each element type, since Vulkan and WebGPU cannot view one array as
// another. In a backward pass each gradient takes the place of the activation that it was masked
// by. Needs: layouts, whose changes add staged matrices. Leaves: an offset on each.

#include "passes/schedule/Footprint.h"
#include "passes/schedule/Latency.h"
#include "passes/schedule/Rewrites.h"
#include "passes/schedule/Storage.h"
#include "passes/schedule/Timeline.h"

namespace nnc {
namespace {

void allocate(thread::KernelOp kernel, const Device &device, bool reuse) {
  Timeline timeline(kernel);
  DenseMap<Type, Allocator> arrays;
  kernel.walk([&](Operation *op) {
    std::optional<Room> room = sharedRoomOf(device, op);
    if (!room)
      return;
    int64_t offset = arrays[room->element].allocate(room->size, 16 / bytesOf(room->element),
                                                    reuse ? timeline.lifeOf(op->getResult(0))
                                                          : Allocator::Life{});
    op->setAttr("offset", Builder(op).getI64IntegerAttr(offset));
  });
}

} // namespace

void allocateShared(thread::KernelOp kernel, const Device &device) {
  // Each reuse can cost a barrier.
  if (std::optional<int64_t> room = sharedBudgetOf(kernel)) {
    allocate(kernel, device, false);
    if (Footprint{sharedArraysOf(kernel, device)}.sharedBytes() <= *room)
      return;
  }
  allocate(kernel, device, true);
}

} // namespace nnc
