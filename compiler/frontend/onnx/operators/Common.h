// What several groups of operators need.
#pragma once

#include "compiler/frontend/onnx/operators/Operators.h"

namespace nnc::frontend::onnx {

using Formula = std::function<Expr(ArrayRef<Expr>)>;

/// `x`, with size 1 along the axes in which it only repeats.
Expr compacted(Expr x);
/// Applies `formula` to all inputs, which broadcast. It sees them compacted, so a mask for padding
/// stays as small as it is.
Tensor elementwise(Call &call, const Formula &formula);

/// Any reshape, also one that moves the batch among the other axes.
Tensor reshaped(Call &call, const Tensor &x, ArrayRef<int64_t> shape);
/// `x`, which must broadcast to `shape`.
Expr expanded(Call &call, Expr x, ArrayRef<int64_t> shape);

/// With size 1 along all axes of `rank` but `axis`.
Expr alongAxis(Expr line, int64_t axis, int64_t rank);
inline Expr positionsAlong(Expr x, int64_t axis) {
  return alongAxis(nn::iota(x.builder(), x.shape()[axis]), axis, x.rank());
}
inline Expr sizeAlong(Expr x, int64_t axis) { return nn::sizeOf(x.builder(), x.shape()[axis]); }
/// Counts negative indices from the end.
inline Expr wrapped(Expr indices, Expr size) {
  return select(indices < 0, indices + size, indices);
}
/// Mirrors indices into 0 to `size` - 1, about the outermost elements or else beyond them.
Expr reflected(Expr indices, Expr size, bool repeatsEdge);
/// `layers::take`, along any axis.
Expr takeAlong(Expr x, Expr indices, int64_t axis);
/// ONNX asks for the digits of a log-probability near 0.
Expr logSoftmax(Expr x, int64_t axis);
/// Repeats each element along `axis`, until there are `heads`.
Expr repeatHeads(Expr x, int64_t axis, int64_t heads);
/// Refuses an axis that is not static.
int64_t fixedSize(const Call &call, Expr x, int64_t axis);

} // namespace nnc::frontend::onnx
