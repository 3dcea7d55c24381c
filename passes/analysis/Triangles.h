// Finds the tensors that are constant on one side of a diagonal, as scores are under a causal mask.
#pragma once

#include "passes/analysis/Rows.h"

namespace nnc {

/// The elements whose position along the axis `greater` exceeds that along `lesser`.
struct Triangle {
  int64_t greater, lesser;
};

/// The constant that `value` provably equals throughout `triangle`. Unknown values are assumed to
/// be finite, so that `0 * x` is 0: a NaN or an infinity under a mask does not propagate.
std::optional<double> fillOf(Value value, Triangle triangle);

} // namespace nnc
