#include "compiler/frontend/Initializer.h"

#include "compiler/frontend/Call.h"

namespace nnc::frontend {
namespace {

constexpr double kLargest = std::numeric_limits<float>::max() / 2;

} // namespace

Initializer readInitializer(Scope &scope, const Syntax &syntax, ArrayRef<int64_t> shape) {
  if (syntax.kind == Syntax::Kind::Call && syntax.text == "uniform") {
    Call call(scope, syntax, Signature("uniform(lo, hi)"));
    double low = call.number("lo", -kLargest, kLargest);
    return Initializer::uniform(low, call.number("hi", low, kLargest));
  }
  if (syntax.kind == Syntax::Kind::Call && syntax.text == "normal") {
    Call call(scope, syntax, Signature("normal(mean, std)"));
    double mean = call.number("mean", -kLargest, kLargest);
    return Initializer::normal(mean, call.number("std", 0, kLargest));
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
  std::vector<float> values;
  values.reserve(array.elements.size());
  for (Number element : array.elements)
    values.push_back(float(element.value));
  return Initializer::listed(std::move(values));
}

} // namespace nnc::frontend
