#include "layers/Elementwise.h"

namespace nnc::layers {

Expr clamp(Expr x, Expr low, Expr high) {
  if (low)
    x = select(x < low, low, x);
  return high ? select(x > high, high, x) : x;
}

Expr where(Expr condition, Expr a, Expr b) {
  Expr wideA = widen(a), wideB = widen(b);
  Expr chosen = select(condition, wideA, wideB);
  return isBoolean(a) ? chosen != 0 : convert(chosen, a.element());
}

Expr roundToWhole(MapKind kind, Expr x) { return isFloat(x) ? map(kind, x) : x; }

Expr integerPower(Expr x, int64_t exponent) {
  if (exponent <= 1)
    return exponent == 1 ? x : expand(x.scalar(1), x.shape());
  Expr root = integerPower(x, exponent / 2);
  return exponent % 2 == 0 ? root * root : root * root * x;
}

Expr power(Expr x, double exponent) {
  // A longer chain of products would lose more bits than `pow` does.
  constexpr double kMaxMultiplied = 64;
  double magnitude = std::abs(exponent);
  // The reciprocal comes first, since a product that overflows would make the gradient NaN.
  if (magnitude == std::trunc(magnitude) && magnitude <= kMaxMultiplied)
    return integerPower(exponent < 0 ? 1 / x : x, int64_t(magnitude));
  if (magnitude == 0.5)
    return map(exponent > 0 ? MapKind::Sqrt : MapKind::Rsqrt, x);
  return map(MapKind::Pow, {x, x.scalar(exponent)});
}

} // namespace nnc::layers
