// Functions that move elements of any type and compute nothing, and the checks for the views in
// dialects/nn/Expr.h.
#pragma once

#include "layers/Shapes.h"

namespace nnc::layers {

/// One size of `shape` may be -1. The batch axis can merge only with the axes after it.
[[nodiscard]] Check checkReshape(Expr x, ArrayRef<int64_t> shape);
/// What the -1 of `shape` must be for it to have as many elements as `whole`, if that is exact.
std::optional<Size> sizeLeftBy(ArrayRef<int64_t> shape, ArrayRef<int64_t> whole);
/// `shape` for `nn::reshape`, with its -1 replaced by what the other sizes leave of `x`.
Shape completeShape(Expr x, ArrayRef<int64_t> shape);

[[nodiscard]] Check checkFlatten(Expr x, int64_t start);
/// Merges the axes from `start` on.
Expr flatten(Expr x, int64_t start);

[[nodiscard]] Check checkPermute(Expr x, ArrayRef<int64_t> axes);
Expr transpose(Expr x, int64_t a, int64_t b);
/// Reverses an axis.
Expr flip(Expr x, int64_t axis);

[[nodiscard]] Check checkExpand(Expr x, ArrayRef<int64_t> shape);
/// Repeats `x` along a new last axis.
Expr repeatLast(Expr x, int64_t size);

/// Each of these tests one part against the first. All parts have one type.
[[nodiscard]] Check checkConcat(Expr first, Expr part, int64_t axis);
[[nodiscard]] Check checkStack(Expr first, Expr part);
/// Joins the parts along a new axis.
Expr stack(ArrayRef<Expr> parts, int64_t axis);

[[nodiscard]] Check checkPixelShuffle(StringRef layer, Expr x, int64_t scale);
/// Makes [n, c * scale^2, h, w] into [n, c, h * scale, w * scale].
Expr pixelShuffle(Expr x, int64_t scale);

} // namespace nnc::layers
