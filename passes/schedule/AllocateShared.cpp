// There is one shared array for each element type, since Vulkan and WebGPU cannot view one array as
// another. In a backward pass each gradient takes the place of the activation that it was masked
// by. Needs: layouts, whose changes add staged matrices. Leaves: an offset on each.

#include "passes/schedule/Rewrites.h"
#include "passes/schedule/Storage.h"
#include "passes/schedule/Timeline.h"

void nnc::allocateShared(thread::KernelOp kernel, const Device &device) {
  Timeline timeline(kernel);
  DenseMap<Type, Allocator> arrays;
  kernel.walk([&](tile::StageOp stage) {
    Type element = stage.getType().getElement();
    stage.setOffset(arrays[element].allocate(storedSize(device, stage), 16 / bytesOf(element),
                                             timeline.lifeOf(stage)));
  });
}
