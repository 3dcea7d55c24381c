// Random changes to a batch of pictures. Draws are uniform from 0 to below 1, of shape [batch], and
// the same draws make the same change to a picture and to its target.
#pragma once

#include "layers/Graph.h"

namespace nnc::layers {

// A picture is f32 of [batch, ..., height, width] with static sides, and is 0 beyond its edges. An
// i32 one holds labels, which are never blended, and are -1 there.

/// `top` and `left` are i32, and may be negative.
Expr crop(Expr x, Expr top, Expr left, int64_t height, int64_t width);

/// A part of a picture, in shares of its height and width.
struct Box {
  Expr top, left, height, width;
};

struct Range {
  double least, most;

  Expr at(Expr draw) const { return least + draw * (most - least); }
};

/// It has a share `scale` of the area of a picture whose width is `aspect` times its height, and a
/// `ratio` of width to height. One that would not fit shrinks until it does.
Box drawBox(ArrayRef<Expr> fourDraws, double aspect, Range scale, Range ratio);
Expr resizedCrop(Expr x, const Box &box, int64_t height, int64_t width);

/// Anticlockwise about the centre.
Expr rotate(Expr x, Expr degrees);

/// `x` where `chosen`, of shape [batch], is false, and else `changed`.
Expr chooseBySample(Expr chosen, Expr changed, Expr x);

// These are torchvision's, for [batch, 1 or 3, height, width] from 0 to 1.
Expr adjustBrightness(Expr x, Expr factor);
Expr adjustContrast(Graph &graph, Expr x, Expr factor);
Expr adjustSaturation(Expr x, Expr factor);
Expr shiftHue(Expr x, Expr turns);

} // namespace nnc::layers
