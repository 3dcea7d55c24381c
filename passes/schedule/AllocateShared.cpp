// There is one shared array for each element type, since Vulkan and WebGPU cannot view one array as
// another. Matrices whose lives do not overlap share space in it.
// Needs: layouts, since changing one adds a matrix. Leaves: an offset on each matrix.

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
    std::optional<SharedRange> range = sharedRangeOf(device, op);
    if (!range)
      return;
    int64_t offset = arrays[range->element].allocate(range->size, range->alignment,
                                                     reuse ? timeline.lifeOf(op->getResult(0))
                                                           : Allocator::Life{});
    op->setAttr("offset", Builder(op).getI64IntegerAttr(offset));
  });
}

} // namespace

void allocateShared(thread::KernelOp kernel, const Device &device) {
  // Each reuse can cost a barrier, so a kernel with a shared budget first tries to do without.
  if (std::optional<int64_t> budget = sharedBudgetOf(kernel)) {
    allocate(kernel, device, false);
    if (Footprint{sharedArraysOf(kernel, device)}.sharedBytes() <= *budget)
      return;
  }
  allocate(kernel, device, true);
}

} // namespace nnc
