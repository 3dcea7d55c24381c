// A convolution is a matmul of the weight with a view of the image's windows: an implicit GEMM.
#include "layers/Convolution.h"

#include "layers/Views.h"

namespace nnc::layers {
namespace {

/// Sums over taps and input channels. The weight's taps follow its two channel axes.
Expr multiplyWindows(const Image &image, Expr windows, Expr weight, int64_t inputAxis) {
  Shape windowAxes = image.taps(), weightAxes = nn::axisRange(2, image.dimensions());
  windowAxes.push_back(windowAxes.back() + 1);
  weightAxes.push_back(inputAxis);
  return contract(windows, windowAxes, weight, weightAxes);
}

Expr convolveByMatmuls(const Image &image, Expr weight, const Window &window, int64_t groups) {
  int64_t inputs = weight.shape()[1], outputs = weight.shape()[0] / groups;
  int64_t last = image.pixels().rank() - 1;
  SmallVector<Expr> parts;
  for (int64_t group : llvm::seq(groups)) {
    Expr windows = image.windows(slice(image.pixels(), last, group * inputs, inputs), window.kernel,
                                 image.slide(window));
    parts.push_back(multiplyWindows(image, windows, slice(weight, 0, group * outputs, outputs), 1));
  }
  return concat(parts, last);
}

// Multiplies elements, in the shape [..., taps, input in its group, group, output in its group].
// One broadcast adds both the taps and the outputs, so that the image's gradient is one sum, and
// nothing as large as the windows is stored.
Expr convolveByElements(const Image &image, Expr weight, const Window &window, int64_t groups) {
  int64_t inputs = weight.shape()[1], channels = weight.shape()[0];
  int64_t last = image.pixels().rank() - 1;
  Shape split(image.pixels().shape().drop_back());
  split.append({groups, inputs});
  Expr terms = image.windows(transpose(reshape(image.pixels(), split), last, last + 1),
                             window.kernel, image.slide(window), channels / groups);

  Shape summed = image.taps(), weightOrder = nn::axisRange(2, image.dimensions());
  weightOrder.append({1, 0});
  terms = terms * reshape(permute(weight, weightOrder), terms.shape().drop_front(last));
  Shape result(terms.shape().take_front(last));
  result.push_back(channels);
  summed.push_back(summed.back() + 1);
  return reshape(reduce(ReduceKind::Sum, terms, summed), result);
}

/// Before the padding is cut off.
int64_t transposedSize(const Image &image, const TransposedWindow &window, int64_t d) {
  return (image.size(d) - 1) * window.stride[d] + window.kernel[d] + window.outputPadding[d];
}

} // namespace

Check checkGroups(const Image &image, int64_t channels, int64_t groups) {
  if (image.channels() % groups != 0 || channels % groups != 0)
    return Problem("groups",
                   "cannot split {} input and {} output channels into {} groups; 'groups' must "
                   "divide both",
                   image.channels(), channels, groups);
  return {};
}

Expr convolution(const Image &image, Expr weight, Expr bias, const Window &window, int64_t groups) {
  // A matmul for each of many groups is a lot of code, and one with few output channels leaves a
  // matrix unit idle.
  constexpr int64_t kMostMatmuls = 32, kLeastChannels = 8;
  bool suitsMatmuls =
      groups == 1 || (groups <= kMostMatmuls && weight.shape()[0] / groups >= kLeastChannels);
  Expr y = suitsMatmuls ? convolveByMatmuls(image, weight, window, groups)
                        : convolveByElements(image, weight, window, groups);
  return image.withChannelsFirst(bias ? y + bias : y);
}

Check checkTransposedConvolution(const Image &image, const TransposedWindow &window) {
  for (int64_t d : llvm::seq(image.dimensions())) {
    if (window.outputPadding[d] >= window.stride[d])
      return Problem("output_padding",
                     "'output_padding' is {}, and must be less than the stride of {}",
                     window.outputPadding[d], window.stride[d]);
    if (int64_t size = transposedSize(image, window, d); size <= 2 * window.padding[d])
      return Problem("padding", "a padding of {} on both sides leaves nothing of {} elements",
                     window.padding[d], size);
  }
  return {};
}

// Input i and tap k meet at output i * stride - padding + k.
Expr transposedConvolution(const Image &image, Expr weight, Expr bias,
                           const TransposedWindow &window) {
  SmallVector<nn::Shift> shifts;
  for (int64_t d : llvm::seq(image.dimensions()))
    shifts.push_back({.size = transposedSize(image, window, d) - 2 * window.padding[d],
                      .dilation = -1,
                      .offset = window.padding[d],
                      .spacing = window.stride[d]});
  Expr y = multiplyWindows(image, image.windows(image.pixels(), window.kernel, shifts), weight, 0);
  return image.withChannelsFirst(bias ? y + bias : y);
}

} // namespace nnc::layers
