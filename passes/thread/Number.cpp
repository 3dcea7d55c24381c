#include "passes/thread/Number.h"

#include "dialects/nnc/Dialect.h"

#include "mlir/Dialect/Math/IR/Math.h"

namespace nnc::thread {
namespace {

using FloatTest = arith::CmpFPredicate;
using IntegerTest = arith::CmpIPredicate;

template <typename FloatOp, typename IntegerOp>
Number arithmetic(Number a, Number b) {
  return a.isFloat() ? a.apply<FloatOp>(b) : a.apply<IntegerOp>(b);
}

} // namespace

Number Number::constant(double literal) const {
  TypedAttr attribute;
  if (isFloat())
    attribute = builder->getFloatAttr(element(), literal);
  else
    attribute = builder->getIntegerAttr(
        element(), APInt(64, int64_t(literal), true).trunc(element().getIntOrFloatBitWidth()));
  if (auto vector = dyn_cast<VectorType>(result.getType()))
    attribute = DenseElementsAttr::get(vector, Attribute(attribute));
  return {*builder, arith::ConstantOp::create(*builder, attribute)};
}

Number Number::compare(FloatTest ofFloats, IntegerTest ofIntegers, Number other) const {
  return {*builder, isFloat()
                        ? builder->createOrFold<arith::CmpFOp>(ofFloats, result, other.result)
                        : builder->createOrFold<arith::CmpIOp>(ofIntegers, result, other.result)};
}

Number operator+(Number a, Number b) { return arithmetic<arith::AddFOp, arith::AddIOp>(a, b); }
Number operator-(Number a, Number b) { return arithmetic<arith::SubFOp, arith::SubIOp>(a, b); }
Number operator*(Number a, Number b) { return arithmetic<arith::MulFOp, arith::MulIOp>(a, b); }
Number operator/(Number a, Number b) { return arithmetic<arith::DivFOp, arith::DivSIOp>(a, b); }
Number operator&(Number a, Number b) { return a.apply<arith::AndIOp>(b); }
Number operator|(Number a, Number b) { return a.apply<arith::OrIOp>(b); }
Number operator^(Number a, Number b) { return a.apply<arith::XOrIOp>(b); }
Number operator<<(Number a, Number b) { return a.apply<arith::ShLIOp>(b); }
Number operator>>(Number a, Number b) { return a.apply<arith::ShRUIOp>(b); }
Number operator==(Number a, Number b) { return a.compare(FloatTest::OEQ, IntegerTest::eq, b); }
Number operator!=(Number a, Number b) { return a.compare(FloatTest::UNE, IntegerTest::ne, b); }
Number operator<(Number a, Number b) { return a.compare(FloatTest::OLT, IntegerTest::slt, b); }
Number operator<=(Number a, Number b) { return a.compare(FloatTest::OLE, IntegerTest::sle, b); }
Number operator>(Number a, Number b) { return a.compare(FloatTest::OGT, IntegerTest::sgt, b); }
Number operator>=(Number a, Number b) { return a.compare(FloatTest::OGE, IntegerTest::sge, b); }
Number operator-(Number x) { return x.isFloat() ? x.apply<arith::NegFOp>() : 0 - x; }
Number operator~(Number x) { return x ^ -1; }

Number minimum(Number a, Number b) { return arithmetic<arith::MinimumFOp, arith::MinSIOp>(a, b); }
Number maximum(Number a, Number b) { return arithmetic<arith::MaximumFOp, arith::MaxSIOp>(a, b); }
Number abs(Number x) { return x.isFloat() ? x.apply<math::AbsFOp>() : maximum(x, -x); }
Number floor(Number x) { return x.apply<math::FloorOp>(); }
Number round(Number x) { return x.apply<math::RoundEvenOp>(); }
Number copySign(Number magnitude, Number sign) { return magnitude.apply<math::CopySignOp>(sign); }
Number multiplyAdd(Number a, Number b, Number c) { return a.apply<math::FmaOp>(b, c); }

Number exactMultiplyAdd(Number a, Number b, Number c) {
  Number sum = multiplyAdd(a, b, c);
  if (auto op = sum.value().getDefiningOp<math::FmaOp>())
    attr::Exact::set(op, UnitAttr::get(op.getContext()));
  return sum;
}

Number polynomial(Number x, ArrayRef<double> coefficients) {
  Number sum = x.constant(coefficients.back());
  for (double coefficient : llvm::reverse(coefficients.drop_back()))
    sum = multiplyAdd(sum, x, x.constant(coefficient));
  return sum;
}

} // namespace nnc::thread
