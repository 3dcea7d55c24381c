#include "layers/Upsampling.h"

namespace nnc::layers {
namespace {

Expr repeatEach(Expr x, int64_t axis, int64_t times) {
  Shape repeated(x.shape()), merged(x.shape());
  repeated.insert(repeated.begin() + axis + 1, times);
  merged[axis] *= times;
  return reshape(broadcast(x, repeated, nn::otherAxes(x.rank() + 1, axis + 1)), merged);
}

// Output i lies at (i + 1/2) / scale - 1/2 of the input. Its two neighbours are in the repeated
// input, half a scale before and after i. So both are views, and the gradient needs no scatter.
Expr interpolate(Expr x, int64_t axis, int64_t scale) {
  Expr nearest = repeatEach(x, axis, scale);
  int64_t size = nearest.shape()[axis], behind = scale / 2, ahead = scale - behind;
  Expr lower = pad(slice(nearest, axis, 0, size - behind), axis, behind, 0);
  Expr upper = pad(slice(nearest, axis, ahead, size - ahead), axis, 0, ahead);

  Expr i = nn::iota(x.builder(), size);
  Expr phase = toFloat(map(MapKind::Mod, {i + double(ahead), i.scalar(double(scale))}));
  Expr fraction = (phase + (scale % 2 == 0 ? 0.5 : 0)) * (1 / double(scale));
  // Beyond the outermost centres there is one neighbour.
  fraction = select(i < double(behind), x.scalar(1), fraction);
  fraction = select(i >= double(size - ahead), x.scalar(0), fraction);
  return lower * broadcast(1 - fraction, nearest.shape(), axis) +
         upper * broadcast(fraction, nearest.shape(), axis);
}

} // namespace

Expr upsample(const Image &image, ArrayRef<int64_t> scales, Interpolation interpolation) {
  auto enlarge = interpolation == Interpolation::Nearest ? repeatEach : interpolate;
  Expr y = image.pixels();
  for (int64_t d : llvm::seq(image.dimensions()))
    if (scales[d] > 1)
      y = enlarge(y, image.axis(d), scales[d]);
  return image.withChannelsFirst(y);
}

} // namespace nnc::layers
