// The operators that nnc has. Outside the standard domain, a name starts with the domain's.
#pragma once

#include "compiler/frontend/onnx/Call.h"

namespace nnc::frontend::onnx {

struct Results : Tensors {
  Results(Expr x) : Tensors{x} {}
  Results(Tensor x) : Tensors{std::move(x)} {}
  Results(Tensors all) : Tensors(std::move(all)) {}
};

/// It serves all opsets in which the operator exists, and refuses what it cannot do.
using Build = std::function<Results(Call &)>;
using Operators = std::vector<std::pair<StringRef, Build>>;

/// Null if nnc does not have it.
const Build *findOperator(StringRef name);
/// Why it does not.
StringRef whyNot(StringRef name);
/// Whether an operator's result has the shape of its first input.
bool keepsShape(StringRef name);

Operators activationOperators();
Operators arithmeticOperators();
Operators attentionOperators();
Operators controlOperators();
Operators lookupOperators();
Operators lossOperators();
Operators makingOperators();
Operators normOperators();
Operators productOperators();
Operators recurrentOperators();
Operators reductionOperators();
Operators samplingOperators();
Operators scatterOperators();
Operators sequenceOperators();
Operators shapeOperators();
Operators slicingOperators();
Operators windowOperators();

} // namespace nnc::frontend::onnx
