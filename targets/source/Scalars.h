// `arith` and `math`, one lane at a time.
#pragma once

#include "targets/source/Language.h"

namespace nnc::source {

/// Of a finite number: the shortest decimal, unless a compiler that first reads it as a double
/// would get another float or find it out of range.
std::string realLiteral(float value, bool hasHexFloats);
Expr printConstant(Language &language, TypedAttr value);
/// One lane of an op's result. Null if the language has no spelling for it.
Expr printScalar(Language &language, Operation *op, ArrayRef<Expr> operands);
/// The signed word with the bits of an unsigned one.
Expr asSigned(Language &language, Expr word);

} // namespace nnc::source
