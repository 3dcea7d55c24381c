#include "passes/analysis/IntervalArithmetic.h"

namespace nnc {

// An operand that is not negative clears the sign bit, and bounds the result.
Interval Interval::operator&(Interval other) const {
  if (least < 0 && other.least < 0)
    return {};
  return {0, std::min(least < 0 ? INT32_MAX : most, other.least < 0 ? INT32_MAX : other.most)};
}

Interval Interval::min(Interval other) const {
  return {std::min(least, other.least), std::min(most, other.most)};
}

Interval Interval::max(Interval other) const {
  return {std::max(least, other.least), std::max(most, other.most)};
}

// Larger divisors move the quotient toward 0, which is also what a divisor of 0 gives.
Interval Interval::floorDiv(Interval divisor) const {
  if (divisor.least < 0)
    return {};
  int64_t smallest = std::max<int64_t>(divisor.least, 1);
  return spanning({0, llvm::divideFloorSigned(least, smallest), most / smallest});
}

Interval Interval::unsignedDiv(Interval divisor) const {
  if (least < 0 || divisor.least <= 0)
    return {};
  return {least / divisor.most, most / divisor.least};
}

Interval intervalOfMap(nn::MapKind kind, ArrayRef<Interval> operands) {
  using enum nn::MapKind;
  Interval a = operands.front(), b = operands.back();
  switch (kind) {
  case Neg:
    return -a;
  case Abs:
    return {0, std::max(-a.least, a.most)};
  case Sign:
    return {-1, 1};
  case Relu:
    return {0, std::max<int64_t>(a.most, 0)};
  case Add:
    return a + b;
  case Sub:
    return a - b;
  case Mul:
    return a * b;
  case Min:
    return a.min(b);
  case Max:
    return a.max(b);
  case FloorDiv:
    return a.floorDiv(b);
  case UnsignedDiv:
    return a.unsignedDiv(b);
  case Mod:
  case UnsignedRem:
    return b.least > 0 ? Interval::below(b.most) : Interval();
  case And:
    return a & b;
  case Select:
    return operands[1].join(operands[2]);
  case Cast:
    return a;
  default:
    return {};
  }
}

} // namespace nnc
