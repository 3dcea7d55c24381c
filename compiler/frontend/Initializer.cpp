#include "compiler/frontend/Initializer.h"

#include "compiler/frontend/Call.h"
#include "compiler/frontend/Draws.h"
#include "dialects/nn/Random.h"

#include "llvm/Support/xxhash.h"

namespace nnc::frontend {
namespace {

constexpr double kLargest = std::numeric_limits<float>::max() / 2;

} // namespace

Initializer Initializer::read(Scope &scope, const Syntax &syntax, ArrayRef<int64_t> shape) {
  if (syntax.kind == Syntax::Kind::Call && syntax.text == "uniform") {
    Call call(scope, syntax, Signature("uniform(lo, hi)"));
    double low = call.number("lo", -kLargest, kLargest);
    return uniform(low, call.number("hi", low, kLargest));
  }
  if (syntax.kind == Syntax::Kind::Call && syntax.text == "normal") {
    Call call(scope, syntax, Signature("normal(mean, std)"));
    double mean = call.number("mean", -kLargest, kLargest);
    return normal(mean, call.number("std", 0, kLargest));
  }
  bool unknown = (syntax.kind == Syntax::Kind::Call && !scope.isFunction(syntax.text)) ||
                 (syntax.kind == Syntax::Kind::Name && !scope.lookup(syntax.text));
  if (unknown || scope.evaluate(syntax).ifTensor())
    throw ModelError(
        syntax.place,
        "'init' must be a number, a nested list, uniform(lo, hi) or normal(mean, std)");

  Array array = scope.evaluate(syntax).array();
  if (!array.shape.empty() && ArrayRef(array.shape) != shape)
    throw ModelError(syntax.place, "'init' has shape {}, but the parameter has shape {}",
                     describe(array.shape), describe(shape));
  Initializer listed{Kind::Listed};
  for (Number element : array.elements)
    listed.values.push_back(float(element.value));
  return listed;
}

Expr Initializer::draw(Expr seed, nn::GlobalOp parameter) const {
  ImplicitLocOpBuilder &builder = seed.builder();
  RankedTensorType type = parameter.getTensorType();
  if (kind == Kind::Listed && values.size() == 1)
    return expand(nn::scalar(builder, type.getElementType(), values.front()), type.getShape());
  if (kind == Kind::Listed)
    return {builder,
            nn::ConstantOp::create(builder, type, DenseElementsAttr::get(type, ArrayRef(values)))};

  auto key = [&](uint32_t stream) {
    uint32_t name = llvm::xxh3_64bits(parameter.getLabel()) + stream;
    return nn::hashBits(seed, seed.scalar(name));
  };
  Expr first = key(0);
  Expr standard = kind == Kind::Normal ? drawNormal(first, key(1), type.getShape())
                                       : drawUniform(first, type.getShape());
  return standard * scale + offset;
}

} // namespace nnc::frontend
