// MLIR's names and a few arithmetic helpers, for all of the compiler.
#pragma once

#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinOps.h"

namespace nnc {
using namespace mlir;

constexpr int64_t ceilDiv(int64_t value, int64_t divisor) {
  return (value + divisor - 1) / divisor;
}
constexpr int64_t roundUp(int64_t value, int64_t multiple) {
  return ceilDiv(value, multiple) * multiple;
}
inline int64_t bytesOf(Type element) { return ceilDiv(element.getIntOrFloatBitWidth(), 8); }

} // namespace nnc
