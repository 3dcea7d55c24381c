#include "dialects/thread/Ops.h"

namespace nnc::thread {

bool KernelOp::hasCodeOf(KernelOp other) {
  return getThreads() == other.getThreads() && getWritable() == other.getWritable() &&
         OperationEquivalence::isRegionEquivalentTo(&getBodyRegion(), &other.getBodyRegion(),
                                                    OperationEquivalence::IgnoreLocations);
}

int64_t KernelOp::countWords() {
  int64_t count = 0;
  for (WordOp word : getOps<WordOp>())
    count = std::max(count, int64_t(word.getPosition()) + 1);
  return count;
}

} // namespace nnc::thread
