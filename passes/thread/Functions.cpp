// Each polynomial minimizes the greatest relative error of its function over the range named.

#include "passes/thread/Functions.h"

#include "mlir/Dialect/Math/IR/Math.h"

#include <cmath>
#include <numbers>

namespace nnc::thread {
namespace {

using std::numbers::ln2;
using std::numbers::log2e;
using std::numbers::pi;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
/// Adding this to a whole number of magnitude below 2^22 puts it in the low bits of the sum.
constexpr double kLowBits = 0x1.8p23;

/// Lets the op that made `result` be the device's own approximation.
Number native(Number result) {
  if (auto op = result.value().getDefiningOp<arith::ArithFastMathInterface>())
    op->setAttr(op.getFastMathAttrName(),
                arith::FastMathFlagsAttr::get(op.getContext(), arith::FastMathFlags::afn));
  return result;
}

/// x + x^2 p(x).
Number nearIdentity(Number x, ArrayRef<double> p) {
  return multiplyAdd(x * x, polynomial(x, p), x);
}

/// x + x^3 p(x^2).
Number oddNearIdentity(Number x, ArrayRef<double> p) {
  Number square = x * x;
  return multiplyAdd(square * x, polynomial(square, p), x);
}

constexpr double kLog1pRange = 0.25;
Number smallLog1p(Number x) {
  return nearIdentity(
      x, {-0.500003517, 0.333339244, -0.249541923, 0.19945316, -0.181178093, 0.157341123});
}

/// sin(pi x) for x within 1/2.
Number smallSinPi(Number x) {
  return x * polynomial(x * x, {3.14159274, -5.16772032, 2.55025911, -0.599367023, 0.0796946436});
}

/// x less the nearest even number, exactly.
Number lessWholeTurns(Number x) { return exactMultiplyAdd(round(x * 0.5), x.constant(-2), x); }

Number wholePower(Number base, int exponent) {
  if (exponent < 0)
    return wholePower(1 / base, -exponent);
  if (exponent <= 1)
    return exponent ? base : base.constant(1);
  Number half = wholePower(base, exponent / 2);
  return exponent % 2 ? half * half * base : half * half;
}

/// Phi(x), given a polynomial for log2 Phi(-|x|) that falls without end.
Number fromLowerTail(Number x, ArrayRef<double> logTail) {
  Number tail = polynomial(abs(x), logTail).apply<math::Exp2Op>();
  return select(x < 0, tail, 1 - tail);
}

} // namespace

bool isNative(Operation *op) {
  auto flagged = dyn_cast<arith::ArithFastMathInterface>(op);
  return isa<math::Exp2Op, math::Log2Op, math::RsqrtOp, math::SinOp, math::CosOp>(op) &&
         bitEnumContainsAll(flagged.getFastMathFlagsAttr().getValue(), arith::FastMathFlags::afn);
}

Number Functions::exp2(Number x) const {
  if (unit == MathUnit::Present)
    return native(x.apply<math::Exp2Op>());
  // At these bounds the power of two has the bits of 0 and of infinity.
  x = clamp(x, -127, 128);
  Number whole = floor(x);
  Number power = ((whole + (kLowBits + 127)).bits() << 23).floatFromBits();
  return power * polynomial(x - whole, {1, 0.693151295, 0.240164593, 0.0557995141, 0.00901748054,
                                        0.00186695252});
}

Number Functions::exp(Number x) const { return exp2(x * log2e); }

Number Functions::expm1(Number x) const {
  Number small =
      nearIdentity(x, {0.499999821, 0.166661367, 0.0416691154, 0.0084023308, 0.00138719776});
  Number large = exp(x) - 1;
  return select(abs(x) < 0.5, small, large);
}

Number Functions::coarseLog2(Number x) const {
  if (unit == MathUnit::Present)
    return native(x.apply<math::Log2Op>());
  // x = 2^exponent (1 + fraction), where the second factor is between sqrt(1/2) and sqrt(2).
  constexpr double kBitsOfRootOfHalf = 0x3f3504f3;
  Number subnormal = x < 0x1p-126;
  Number shifted = select(subnormal, x * 0x1p23, x).bits() - kBitsOfRootOfHalf;
  Number exponent = shifted.apply<arith::ShRSIOp>(23).toFloat();
  exponent = select(subnormal, exponent - 23, exponent);
  Number fraction = ((shifted & 0x7fffff) + kBitsOfRootOfHalf).floatFromBits() - 1;
  Number slope = polynomial(fraction, {1.4426949, -0.721351981, 0.4809255, -0.360269755,
                                       0.287082672, -0.248573691, 0.233990446, -0.146527365});
  Number result = multiplyAdd(fraction, slope, exponent);
  result = select(x < kInfinity, result, x);
  result = select(x == 0, -kInfinity, result);
  return select(x < 0, kNan, result);
}

Number Functions::log2(Number x) const {
  Number far = coarseLog2(x);
  if (unit == MathUnit::Absent)
    return far;
  Number excess = x - 1;
  Number near = smallLog1p(excess) * log2e;
  return select(abs(excess) < kLog1pRange, near, far);
}

Number Functions::log(Number x) const {
  Number far = coarseLog2(x) * ln2;
  if (unit == MathUnit::Absent)
    return far;
  Number excess = x - 1;
  Number near = smallLog1p(excess);
  return select(abs(excess) < kLog1pRange, near, far);
}

Number Functions::log1p(Number x) const {
  Number far = coarseLog2(x + 1) * ln2;
  Number near = smallLog1p(x);
  return select(abs(x) < kLog1pRange, near, far);
}

Number Functions::pow(Number base, Number exponent) const {
  constexpr double kMostMultiplied = 32;
  APFloat known(0.0f);
  if (matchPattern(exponent.value(), m_ConstantFloat(&known)) && known.isInteger() &&
      std::abs(known.convertToDouble()) <= kMostMultiplied)
    return wholePower(base, int(known.convertToDouble()));

  Number size = abs(base);
  Number power = exp2(exponent * log2(size));
  // These are 1 whatever the other operand is.
  power = select(exponent == 0, 1, power);
  power = select(size == 1, 1, power);

  Number whole = floor(exponent) == exponent;
  Number half = exponent * 0.5;
  Number odd = whole & (floor(half) != half);
  power = select(odd, copySign(power, base), power);
  Number finiteNegative = (base < 0) & (base > -kInfinity);
  return select(finiteNegative & ~whole, kNan, power);
}

Number Functions::rsqrt(Number x) const {
  return unit == MathUnit::Present ? native(x.apply<math::RsqrtOp>()) : 1 / x.apply<math::SqrtOp>();
}

Number Functions::tanh(Number x) const {
  Number small = oddNearIdentity(x, {-0.333329469, 0.133207291, -0.0526720136, 0.0164378919});
  Number large = multiplyAdd(reciprocal(exp2(x * (2 * log2e)) + 1), x.constant(-2), x.constant(1));
  return select(abs(x) < 0.55, small, large);
}

Number Functions::erf(Number x) const {
  Number small =
      x * polynomial(x * x, {1.12837911, -0.376119792, 0.112740539, -0.026367791, 0.00416477583});
  // This is log2(1 - erf) as far as 4, and keeps falling.
  Number size = abs(x);
  Number logRest = polynomial(size, {-0.00139739388, -1.62107909, -0.931457758, -0.136760473,
                                     0.0243357215, -0.00205810089});
  Number large = copySign(1 - exp2(logRest), x);
  return select(size < 0.75, small, large);
}

Number reduceAngle(Number x, Number inversePi, std::optional<Number> phase) {
  Number flips = round(phase ? multiplyAdd(x, inversePi, *phase) : x * inversePi);
  Number halfTurns = phase ? flips - *phase : flips;
  // All parts of pi but the last have 8 bits, so their products are exact even if not fused.
  for (double part : {0x1.92p1, 0x1.fcp-11, -0x1.58p-20, 0x1.10b462p-29})
    x = exactMultiplyAdd(halfTurns, x.constant(-part), x);
  return (x.bits() ^ ((flips + kLowBits).bits() << 31)).floatFromBits();
}

Number smallSin(Number x) {
  return clamp(oddNearIdentity(x, {-0.166666567, 0.00833298545, -0.000198033464, 2.5925e-6}), -1,
               1);
}

Number sinPi(Number x) {
  x = lessWholeTurns(x);
  Number mirrored = copySign(x.constant(1), x) - x;
  return smallSinPi(select(abs(x) > 0.5, mirrored, x));
}

Number cosPi(Number x) { return smallSinPi(0.5 - abs(lessWholeTurns(x))); }

Number normalCdf(Number x) {
  return fromLowerTail(x, {-1, -1.15111713, -0.459105241, -0.0527926837, 0.00746298513,
                           -0.000421113255, -7.66229046e-05, 1.78001615e-05, -1.13929775e-06});
}

Number roughNormalCdf(Number x) {
  return fromLowerTail(
      x, {-1, -1.15105397, -0.459419095, -0.0523433327, 0.00728767646, -0.000502055254});
}

// Only the instruction's absolute error is small.
Number roughSin(Number x) { return select(abs(x) < 0x1p-6, x, native(x.apply<math::SinOp>())); }
Number roughCos(Number x) { return native(x.apply<math::CosOp>()); }

Number atan2(Number y, Number x) {
  Number rise = abs(y), run = abs(x);
  Number steep = rise > run;
  Number less = select(steep, run, rise), more = select(steep, rise, run);
  Number ratio = less / more;
  // Two zeros or two infinities would give NaN.
  ratio = select(less == more, select(more == 0, 0, x.constant(1)), ratio);
  Number angle = oddNearIdentity(ratio, {-0.333323926, 0.199742287, -0.140414074, 0.0996868163,
                                         -0.06020597, 0.0247360021, -0.00482305884});
  angle = select(steep, pi / 2 - angle, angle);
  Number leftward = x.bits() < 0;
  return copySign(select(leftward, pi - angle, angle), y);
}

Number reciprocal(Number x) { return native(1 / x); }

} // namespace nnc::thread
