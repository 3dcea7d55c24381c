// Finds the tensors that are constant on one side of a diagonal, as scores are under a causal mask.
#pragma once

#include "passes/analysis/Rows.h"

namespace nnc::fusion {

/// The elements whose position along the axis `greater` exceeds that along `lesser`.
struct Triangle {
  int64_t greater, lesser;
};

/// The number that `value` has all over `triangle`, if that can be shown. What is not known counts
/// as finite, so a NaN or an infinity under a mask does not spread.
std::optional<double> fillOf(Value value, Triangle triangle);

} // namespace nnc::fusion
