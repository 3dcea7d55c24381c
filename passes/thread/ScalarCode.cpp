#include "passes/thread/ScalarCode.h"

#include "passes/thread/Functions.h"

#include "mlir/Dialect/Math/IR/Math.h"

namespace nnc {
namespace {

using nn::MapKind;
using thread::Number;

/// Python's `//` and `%`.
struct Division {
  Number quotient, remainder;
};

Division divideIntegers(Number a, Number b) {
  // Hardware traps on a divisor of 0, and on the lowest number over -1.
  Number byZero = b == 0, byMinusOne = b == -1;
  Number divisor = select(byZero | byMinusOne, 1, b);
  Number quotient = a / divisor;
  Number remainder = a - quotient * divisor;
  Number inexact = remainder != 0;
  Number tooHigh = inexact & ((remainder ^ divisor) < 0);
  quotient = select(tooHigh, quotient - 1, quotient);
  quotient = select(byMinusOne, -a, quotient);
  return {select(byZero, 0, quotient), select(tooHigh, remainder + divisor, remainder)};
}

/// Of floats whose divisor is not negative. A GPU's quotient may be a last bit off, which the
/// remainder shows.
Division divideMagnitudes(Number a, Number b) {
  Number quotient = floor(a / b);
  Number remainder = exactMultiplyAdd(-quotient, b, a);
  remainder = select(quotient == 0, a, remainder); // The divisor may be infinite.
  Number tooHigh = remainder < 0, tooLow = remainder >= b;
  quotient = select(tooHigh, quotient - 1, quotient);
  remainder = select(tooHigh, remainder + b, remainder);
  quotient = select(tooLow, quotient + 1, quotient);
  return {quotient, select(tooLow, remainder - b, remainder)};
}

Division divideFloats(Number a, Number b) {
  Number divisor = abs(b);
  auto [quotient, rest] = divideMagnitudes(abs(a), divisor);
  // A quotient beyond 2^24 is off by more than 1.
  Number remainder = divideMagnitudes(rest, divisor).remainder;
  Number negative = (a.bits() ^ b.bits()) < 0;
  Number roundsAway = negative & (remainder != 0);
  quotient = select(roundsAway, quotient + 1, quotient);
  remainder = select(roundsAway, divisor - remainder, remainder);
  return {select(negative, -quotient, quotient), copySign(remainder, b)};
}

Division divide(Number a, Number b) {
  return a.isFloat() ? divideFloats(a, b) : divideIntegers(a, b);
}

Number floatToInteger(Number x, bool toByte) {
  if (toByte) {
    x = select(x > 0, x, 0);
    return select(x < 255, x, 255).toInteger();
  }
  Number integer = select(abs(x) < 0x1p31, x, 0).toInteger();
  integer = select(x >= 0x1p31, INT32_MAX, integer);
  return select(x <= -0x1p31, INT32_MIN, integer);
}

Number castTo(Number x, Type element) {
  if (element.isInteger(1))
    return x.element().isInteger(1) ? x : x != 0;
  Type wide = registerType(element);
  if (x.element().isInteger(1))
    return isa<FloatType>(wide) ? x.convert<arith::UIToFPOp>(wide)
                                : x.convert<arith::ExtUIOp>(wide);
  if (isa<FloatType>(element)) {
    Number result = x.isFloat() ? x : x.toFloat();
    return element == wide ? result
                           : result.convert<arith::TruncFOp>(element).convert<arith::ExtFOp>(wide);
  }
  bool toByte = element.isInteger(8);
  if (x.isFloat())
    return floatToInteger(x, toByte);
  return toByte ? clamp(x, 0, 255) : x;
}

Number sign(Number x) {
  Number positive = select(x > 0, 1, x.constant(0));
  return select(x < 0, -1, positive);
}

Number softplus(Number x) {
  Number tail = (-abs(x)).apply<math::ExpOp>().apply<math::Log1pOp>();
  return maximum(x, x.constant(0)) + tail;
}

Number applyMap(MapKind kind, ArrayRef<Number> operands, Type element) {
  Number x = operands.front(), y = operands.back();
  switch (kind) {
  case MapKind::Neg:
    return -x;
  case MapKind::Abs:
    return abs(x);
  case MapKind::Sign:
    return sign(x);
  case MapKind::Relu:
    return maximum(x, x.constant(0));
  case MapKind::Floor:
    return floor(x);
  case MapKind::Ceil:
    return x.apply<math::CeilOp>();
  case MapKind::Round:
    return round(x);
  case MapKind::Sqrt:
    return x.apply<math::SqrtOp>();
  case MapKind::Rsqrt:
    return x.apply<math::RsqrtOp>();
  case MapKind::Exp:
    return x.apply<math::ExpOp>();
  case MapKind::Exp2:
    return x.apply<math::Exp2Op>();
  case MapKind::Expm1:
    return x.apply<math::ExpM1Op>();
  case MapKind::Log:
    return x.apply<math::LogOp>();
  case MapKind::Log2:
    return x.apply<math::Log2Op>();
  case MapKind::Log1p:
    return x.apply<math::Log1pOp>();
  case MapKind::Sin:
    return x.apply<math::SinOp>();
  case MapKind::Cos:
    return x.apply<math::CosOp>();
  case MapKind::SinPi:
    return sinPi(x);
  case MapKind::CosPi:
    return cosPi(x);
  case MapKind::Tan:
    return x.apply<math::TanOp>();
  case MapKind::Tanh:
    return x.apply<math::TanhOp>();
  case MapKind::Erf:
    return x.apply<math::ErfOp>();
  case MapKind::NormalCdf:
    return normalCdf(x);
  case MapKind::RoughSin:
    return roughSin(x);
  case MapKind::RoughCos:
    return roughCos(x);
  case MapKind::RoughNormalCdf:
    return roughNormalCdf(x);
  case MapKind::Sigmoid:
    return reciprocal((-x).apply<math::ExpOp>() + 1);
  case MapKind::Softplus:
    return softplus(x);
  case MapKind::Add:
    return x + y;
  case MapKind::Sub:
    return x - y;
  case MapKind::Mul:
    return x * y;
  case MapKind::Min:
    return minimum(x, y);
  case MapKind::Max:
    return maximum(x, y);
  case MapKind::FloorDiv:
    return divide(x, y).quotient;
  case MapKind::Mod:
    return divide(x, y).remainder;
  case MapKind::Div:
    return x / y;
  case MapKind::Pow:
    return x.apply<math::PowFOp>(y);
  case MapKind::Atan2:
    return x.apply<math::Atan2Op>(y);
  case MapKind::Not:
    return ~x;
  case MapKind::And:
    return x & y;
  case MapKind::Or:
    return x | y;
  case MapKind::Xor:
    return x ^ y;
  case MapKind::ShiftLeft:
    return x << y;
  case MapKind::ShiftRight:
    return x >> y;
  case MapKind::UnsignedDiv:
    return x.apply<arith::DivUIOp>(y);
  case MapKind::UnsignedRem:
    return x.apply<arith::RemUIOp>(y);
  case MapKind::Eq:
    return x == y;
  case MapKind::Ne:
    return x != y;
  case MapKind::Lt:
    return x < y;
  case MapKind::Le:
    return x <= y;
  case MapKind::Gt:
    return x > y;
  case MapKind::Ge:
    return x >= y;
  case MapKind::Select:
    return select(operands[0], operands[1], operands[2]);
  case MapKind::Cast:
    return castTo(x, element);
  case MapKind::Narrow:
    return x;
  case MapKind::Bitcast:
    return x.convert<arith::BitcastOp>(element);
  case MapKind::MultiplyAdd:
    return multiplyAdd(operands[0], operands[1], operands[2]);
  }
  llvm_unreachable("unknown map");
}

} // namespace

Type registerType(Type element) {
  Builder builder(element.getContext());
  if (isa<FloatType>(element))
    return builder.getF32Type();
  return element.isInteger(1) ? element : builder.getI32Type();
}

Value buildMap(ImplicitLocOpBuilder &builder, MapKind kind, ValueRange operands, Type element) {
  auto numbers =
      llvm::map_to_vector(operands, [&](Value operand) { return Number(builder, operand); });
  return applyMap(kind, numbers, element).value();
}

Value widenLoaded(ImplicitLocOpBuilder &builder, Value loaded) {
  Number x(builder, loaded);
  Type wide = registerType(x.element());
  if (wide == x.element())
    return loaded;
  return (x.isFloat() ? x.convert<arith::ExtFOp>(wide) : x.convert<arith::ExtUIOp>(wide)).value();
}

Value narrowForStore(ImplicitLocOpBuilder &builder, Value value, Type element) {
  Number x(builder, value);
  if (isa<FloatType>(element))
    return element == x.element() ? value : x.convert<arith::TruncFOp>(element).value();
  if (x.element().isInteger(1))
    x = x.convert<arith::ExtUIOp>(builder.getI32Type());
  return (bytesOf(element) == 1 ? x.convert<arith::TruncIOp>(builder.getI8Type()) : x).value();
}

bool isPackedMultiplyAdd(Operation *op) {
  return isa<math::FmaOp>(op) &&
         op->getResultTypes().front() == VectorType::get(2, Float16Type::get(op->getContext()));
}

MapKind combinerOf(nn::ReduceKind kind) {
  switch (kind) {
  case nn::ReduceKind::Sum:
    return MapKind::Add;
  case nn::ReduceKind::Max:
    return MapKind::Max;
  case nn::ReduceKind::Min:
    return MapKind::Min;
  }
  llvm_unreachable("unknown reduction");
}

TypedAttr identityOf(nn::ReduceKind kind, Type element) {
  Builder builder(element.getContext());
  bool isMax = kind == nn::ReduceKind::Max;
  if (kind == nn::ReduceKind::Sum)
    return builder.getZeroAttr(registerType(element));
  if (!isa<FloatType>(element))
    return builder.getI32IntegerAttr(isMax ? INT32_MIN : INT32_MAX);
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  return builder.getF32FloatAttr(isMax ? -kInfinity : kInfinity);
}

} // namespace nnc
