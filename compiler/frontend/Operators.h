// The operators of expressions, and the rules for types that functions share with them.
#pragma once

#include "compiler/frontend/Scope.h"

namespace nnc::frontend {

/// Operands that are all constants give a constant.
Term applyOperator(Trace &trace, const Name &symbol, ArrayRef<Term> operands);
Term applyIndex(Scope &scope, const Syntax &index);

/// The terms as f32 if any is a float, and otherwise as i32. A constant is made in that type.
SmallVector<Expr> promote(Trace &trace, ArrayRef<Term> terms);
/// Like `promote`, but tensors that all have one type keep it.
SmallVector<Expr> unify(Trace &trace, ArrayRef<Term> terms);
/// Requires the result of a comparison.
Expr condition(Trace &trace, const Term &term, StringRef user);

} // namespace nnc::frontend
