#include "dialects/thread/Ops.h"

namespace nnc::thread {

bool KernelOp::hasCodeOf(KernelOp other) {
  return getThreads() == other.getThreads() && getWritable() == other.getWritable() &&
         OperationEquivalence::isRegionEquivalentTo(&getBodyRegion(), &other.getBodyRegion(),
                                                    OperationEquivalence::IgnoreLocations);
}

int64_t KernelOp::countLaunchConstants() {
  int64_t count = 0;
  for (LaunchConstantOp constant : getOps<LaunchConstantOp>())
    count = std::max(count, int64_t(constant.getPosition()) + 1);
  return count;
}

} // namespace nnc::thread
