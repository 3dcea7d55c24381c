// Writes `arith` and `math` as formulas: `select(x < 0, -x, x)`.
#pragma once

#include "dialects/Support.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/TypeUtilities.h"

namespace nnc::thread {

/// A scalar or vector of f32, i32 or i1, and the builder that its formulas use. A literal takes
/// the type of the number beside it.
class Number {
public:
  Number(ImplicitLocOpBuilder &builder, Value value) : builder(&builder), result(value) {}

  Value value() const { return result; }
  Type element() const { return getElementTypeOrSelf(result); }
  bool isFloat() const { return isa<FloatType>(element()); }

  /// A constant of this number's type. An integer keeps its low bits.
  Number constant(double literal) const;

  template <typename Op, typename... Others>
  Number apply(Others... others) const {
    return {*builder, builder->createOrFold<Op>(result, valueOf(others)...)};
  }
  template <typename Op>
  Number convert(Type newElement) const {
    auto vector = dyn_cast<VectorType>(result.getType());
    return {*builder,
            builder->createOrFold<Op>(vector ? vector.clone(newElement) : newElement, result)};
  }
  /// Integers compare as signed.
  Number compare(arith::CmpFPredicate ofFloats, arith::CmpIPredicate ofIntegers,
                 Number other) const;

  Number bits() const { return convert<arith::BitcastOp>(builder->getI32Type()); }
  Number floatFromBits() const { return convert<arith::BitcastOp>(builder->getF32Type()); }
  Number toFloat() const { return convert<arith::SIToFPOp>(builder->getF32Type()); }
  /// Toward zero. The result is arbitrary unless the float is in range.
  Number toInteger() const { return convert<arith::FPToSIOp>(builder->getI32Type()); }

private:
  Value valueOf(Number number) const { return number.result; }
  Value valueOf(double literal) const { return constant(literal).result; }

  ImplicitLocOpBuilder *builder;
  Value result;
};

Number operator+(Number a, Number b);
Number operator-(Number a, Number b);
Number operator*(Number a, Number b);
/// Integers divide toward zero.
Number operator/(Number a, Number b);
Number operator&(Number a, Number b);
Number operator|(Number a, Number b);
Number operator^(Number a, Number b);
Number operator<<(Number a, Number b);
/// Shifts zeros in.
Number operator>>(Number a, Number b);
// As in C++, only `!=` holds of a NaN.
Number operator==(Number a, Number b);
Number operator!=(Number a, Number b);
Number operator<(Number a, Number b);
Number operator<=(Number a, Number b);
Number operator>(Number a, Number b);
Number operator>=(Number a, Number b);
Number operator-(Number x);
Number operator~(Number x);

#define NNC_NUMBER_OPERATOR(symbol)                                                                \
  inline Number operator symbol(Number a, double b) { return a symbol a.constant(b); }             \
  inline Number operator symbol(double a, Number b) { return b.constant(a) symbol b; }
NNC_NUMBER_OPERATOR(+)
NNC_NUMBER_OPERATOR(-)
NNC_NUMBER_OPERATOR(*)
NNC_NUMBER_OPERATOR(/)
NNC_NUMBER_OPERATOR(&)
NNC_NUMBER_OPERATOR(|)
NNC_NUMBER_OPERATOR(^)
NNC_NUMBER_OPERATOR(<<)
NNC_NUMBER_OPERATOR(>>)
NNC_NUMBER_OPERATOR(==)
NNC_NUMBER_OPERATOR(!=)
NNC_NUMBER_OPERATOR(<)
NNC_NUMBER_OPERATOR(<=)
NNC_NUMBER_OPERATOR(>)
NNC_NUMBER_OPERATOR(>=)
#undef NNC_NUMBER_OPERATOR

inline Number select(Number condition, Number a, Number b) {
  return condition.apply<arith::SelectOp>(a, b);
}
inline Number select(Number condition, double a, Number b) {
  return select(condition, b.constant(a), b);
}
inline Number select(Number condition, Number a, double b) {
  return select(condition, a, a.constant(b));
}

/// NaN wins, here and in `maximum`.
Number minimum(Number a, Number b);
Number maximum(Number a, Number b);
inline Number clamp(Number x, double low, double high) {
  return minimum(maximum(x, x.constant(low)), x.constant(high));
}
Number abs(Number x);
Number floor(Number x);
/// Halves go to even.
Number round(Number x);
Number copySign(Number magnitude, Number sign);
/// a * b + c, which most devices round once.
Number multiplyAdd(Number a, Number b, Number c);
/// The same, where the order of the sums around it matters.
Number exactMultiplyAdd(Number a, Number b, Number c);
/// coefficients[0] + coefficients[1] x + ...
Number polynomial(Number x, ArrayRef<double> coefficients);

} // namespace nnc::thread
