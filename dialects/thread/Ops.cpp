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

SmallVector<Type> fragmentTypesOf(CooperativeType matrix) {
  Type element = matrix.getElement();
  return element.isF32() ? SmallVector<Type>(8, element)
                         : SmallVector<Type>(4, VectorType::get(2, element));
}

void ToFragmentsOp::build(OpBuilder &builder, OperationState &state, Value input) {
  build(builder, state, fragmentTypesOf(cast<CooperativeType>(input.getType())), input);
}

} // namespace nnc::thread
