// Tests of f32 values that look at their bits, because drivers may assume that floats are finite.
#pragma once

#include "dialects/nn/Expr.h"

namespace nnc {

constexpr int32_t kExponentMask = 0x7f800000;

/// The exponent's bits, left in place in an i32.
inline nn::Expr exponentBits(nn::Expr x) {
  return convert(x, x.builder().getI32Type(), nn::MapKind::Bitcast) & kExponentMask;
}

inline nn::Expr isFinite(nn::Expr x) { return exponentBits(x) != kExponentMask; }

} // namespace nnc
