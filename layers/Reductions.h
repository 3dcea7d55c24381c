// Reductions. Each drops its axes, which may include the batch. Sum,
// maximum and minimum are single ops: see `nn::reduce`.
#pragma once

#include "layers/Graph.h"

namespace nnc::layers {

/// Puts the reduced `axes` of `x` back into `reduced`, with size 1.
Expr keepAxes(Expr reduced, Expr x, ArrayRef<int64_t> axes);
/// Repeats a reduction of `x` over `axes` back to the shape of `x`.
Expr broadcastBack(Expr reduced, Expr x, ArrayRef<int64_t> axes);

Expr mean(Graph &graph, Expr x, ArrayRef<int64_t> axes);
Expr meanOfAll(Graph &graph, Expr x);
/// The divisor is the number of elements less `correction`, or 0 if that is negative.
Expr variance(Graph &graph, Expr x, ArrayRef<int64_t> axes, double correction);

/// `x` less its largest element along `axes`, so that `exp` cannot overflow. The maximum has no
/// gradient, which suits a function that the shift leaves unchanged, such as softmax.
Expr subtractMax(Expr x, ArrayRef<int64_t> axes);
/// The same as the next, but it keeps the digits of a result near 0, for one more reduction.
Expr preciseLogSumExpOfShifted(Expr x, ArrayRef<int64_t> axes);
/// log(sum(exp(x))) as it is written, for a result of `subtractMax`.
Expr logSumExpOfShifted(Expr x, ArrayRef<int64_t> axes);
/// log(sum(exp(x))) for any `x`.
Expr logSumExp(Expr x, ArrayRef<int64_t> axes);

/// Of f32 or i32: the position of the first largest or smallest element, as i32. NaN wins.
Expr positionOfExtreme(ReduceKind kind, Expr x, int64_t axis);
inline Expr argmax(Expr x, int64_t axis) { return positionOfExtreme(ReduceKind::Max, x, axis); }
/// Of f32 or i32. It only multiplies, so that derivatives of any order are right beside zeros.
Expr product(Expr x, ArrayRef<int64_t> axes);

} // namespace nnc::layers
