// Compositions that functions of several groups use. Their `axes` ascend.
#pragma once

#include "compiler/frontend/Trace.h"

namespace nnc::frontend {

/// The axis or list of axes that `term` names, in order.
Shape readAxes(const Term &term, int64_t rank);

/// Repeats a reduction of `x` over `axes` back to the shape of `x`.
Expr spread(Expr reduced, Expr x, ArrayRef<int64_t> axes);
/// Each element's position along `axis`.
Expr positions(ImplicitLocOpBuilder &builder, ArrayRef<int64_t> shape, int64_t axis);
/// `x` repeated along a new last axis.
Expr repeatLast(Expr x, int64_t size);
Expr stack(ArrayRef<Expr> parts, int64_t axis);

Expr mean(Trace &trace, Expr x, ArrayRef<int64_t> axes);
Expr meanOfAll(Trace &trace, Expr x);
/// `x` less its largest element along `axes`, so that `exp` cannot overflow. A softmax does not
/// change with the shift, so the shift has no gradient.
Expr shiftToPeak(Expr x, ArrayRef<int64_t> axes);
Expr logSumExp(Expr x, ArrayRef<int64_t> axes);
Expr argmax(Expr x, int64_t axis);
/// Either bound may be null. At a bound, all of the gradient goes to `x`.
Expr clamp(Expr x, Expr low, Expr high);

} // namespace nnc::frontend
