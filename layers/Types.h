// Element types. A tensor holds f32, i32, ui8 or i1, and only f32 and i32 have arithmetic. Layers
// take f32 unless they say otherwise; a pass narrows it later, to the model's precision.
#pragma once

#include "dialects/nn/Expr.h"

namespace nnc::layers {

using nn::Expr;
using nn::MapKind;
using nn::ReduceKind;
using nn::Shape;

inline bool isFloat(Expr x) { return x.element().isF32(); }
inline bool isBoolean(Expr x) { return x.element().isInteger(1); }

inline Expr toFloat(Expr x) { return convert(x, x.builder().getF32Type()); }
inline Expr toInteger(Expr x) { return convert(x, x.builder().getI32Type()); }
/// Promotes ui8 and i1 to i32.
inline Expr widen(Expr x) { return isFloat(x) ? x : toInteger(x); }
/// The nearest f16, as an f32.
inline Expr roundToHalf(Expr x) { return toFloat(convert(x, x.builder().getF16Type())); }

/// Whether `value` can be an element of `x`. A float can hold any, if only rounded.
inline bool canHold(Expr x, double value) {
  if (isFloat(x))
    return true;
  bool isSigned = x.element().isInteger(32);
  double most = isSigned ? INT32_MAX : isBoolean(x) ? 1 : UINT8_MAX;
  return value == std::trunc(value) && value >= (isSigned ? INT32_MIN : 0) && value <= most;
}

} // namespace nnc::layers
