// Images of any number of dimensions and the windows that slide over them, for convolutions, pools
// and resizing.
#pragma once

#include "layers/Padding.h"

namespace nnc::layers {

/// Each list has one element for each spatial dimension. Only padding may be 0.
struct Window {
  /// From its first element to its last.
  int64_t span(int64_t d) const { return dilation[d] * (kernel[d] - 1) + 1; }

  /// On both sides together.
  int64_t paddingOf(int64_t d) const {
    return padding[d] + (paddingAtEnd.empty() ? padding : paddingAtEnd)[d];
  }

  Shape kernel, stride, padding, dilation;
  /// Empty if that is `padding` too.
  Shape paddingAtEnd;
};

/// A tensor with its channels moved last, so that a pixel is a row of a matmul. Layers take an
/// `Image` and give a tensor with its channels first again. Between two of them the moves cancel.
class Image {
public:
  /// `x` is [leading axes, channels, spatial axes]. The channels are static, and only a leading
  /// axis may follow the batch.
  Image(Expr x, int64_t dimensions);

  /// [leading axes, spatial axes, channels].
  Expr pixels() const { return channelsLast; }
  int64_t channels() const { return channelsLast.shape().back(); }
  int64_t dimensions() const { return spatialAxes; }
  /// The axis of `pixels` that a spatial dimension has.
  int64_t axis(int64_t dimension) const { return leadingAxes + dimension; }
  nn::Size size(int64_t dimension) const { return channelsLast.shape()[axis(dimension)]; }

  /// With `padding` on both sides of each dimension, which passes `checkPadding`.
  Image padded(ArrayRef<int64_t> padding, PaddingMode mode) const;

  // The rest is for writing layers.

  /// How `window` moves along each dimension.
  SmallVector<nn::Shift> slide(const Window &window) const;
  /// A view of `x` as [leading axes, positions of the window, taps, channels]: im2col. `x` is
  /// `pixels`, whose channels may be sliced or split into several axes. If `copies` is above 1, a
  /// new last axis repeats each element.
  Expr windows(Expr x, ArrayRef<int64_t> kernel, ArrayRef<nn::Shift> shifts,
               int64_t copies = 1) const;
  /// The axes of `windows` that run over one window.
  Shape taps() const { return nn::axisRange(axis(spatialAxes), spatialAxes); }
  Expr withChannelsFirst(Expr y) const { return permute(y, nn::inverted(order)); }

private:
  int64_t leadingAxes, spatialAxes;
  Shape order;
  Expr channelsLast;
};

/// That the window fits into the padded image. Along a run-time size, hosts check it.
[[nodiscard]] Check checkWindow(StringRef layer, const Image &image, const Window &window);

} // namespace nnc::layers
