// A large map whose operand nobody reads later can be stored where that lies, as the gradient of a
// vocabulary's logits is.
#pragma once

#include "passes/plan/Plan.h"

namespace nnc::fusion {

/// The bytes of `value` in scratch memory.
inline int64_t scratchBytesAt(Value value, int64_t batch) {
  ArrayRef<int64_t> shape = shapeOf(value);
  return scratchBytesOf(value) * (hasBatch(shape) ? Rows::of(shape.take_front(1)).at(batch) : 1);
}

/// For each value that is stored in place, the one that it overwrites.
DenseMap<Value, Value> findInPlace(const Plan &plan, int64_t batch);

} // namespace nnc::fusion
