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

ArrayRef<int64_t> kernelOf(Expr weight) { return weight.shape().drop_front(2); }

Expr convolveByMatmuls(const Image &image, Expr weight, ArrayRef<nn::Shift> shifts,
                       int64_t groups) {
  int64_t inputs = weight.shape()[1], outputs = weight.shape()[0] / groups;
  int64_t last = image.pixels().rank() - 1;
  SmallVector<Expr> parts;
  for (int64_t group : llvm::seq(groups)) {
    Expr windows = image.windows(slice(image.pixels(), last, group * inputs, inputs),
                                 kernelOf(weight), shifts);
    parts.push_back(multiplyWindows(image, windows, slice(weight, 0, group * outputs, outputs), 1));
  }
  return concat(parts, last);
}

// Multiplies elements, in the shape [..., taps, input in its group, group, output in its group].
// One broadcast adds both the taps and the outputs, so that the image's gradient is one sum, and
// nothing as large as the windows is stored.
Expr convolveByElements(const Image &image, Expr weight, ArrayRef<nn::Shift> shifts,
                        int64_t groups) {
  int64_t inputs = weight.shape()[1], channels = weight.shape()[0];
  int64_t last = image.pixels().rank() - 1;
  Shape split(image.pixels().shape().drop_back());
  split.append({groups, inputs});
  Expr terms = image.windows(transpose(reshape(image.pixels(), split), last, last + 1),
                             kernelOf(weight), shifts, channels / groups);

  Shape summed = image.taps(), weightOrder = nn::axisRange(2, image.dimensions());
  weightOrder.append({1, 0});
  terms = terms * reshape(permute(weight, weightOrder), terms.shape().drop_front(last));
  Shape result(terms.shape().take_front(last));
  result.push_back(channels);
  summed.push_back(summed.back() + 1);
  return reshape(reduce(ReduceKind::Sum, terms, summed), result);
}

/// With its channels last.
Expr convolve(const Image &image, Expr weight, ArrayRef<nn::Shift> shifts, int64_t groups) {
  // A matmul for each of many groups is a lot of code, and one with few output channels leaves a
  // matrix unit idle.
  constexpr int64_t kMostMatmuls = 32, kLeastChannels = 8;
  bool suitsMatmuls =
      groups == 1 || (groups <= kMostMatmuls && weight.shape()[0] / groups >= kLeastChannels);
  return suitsMatmuls ? convolveByMatmuls(image, weight, shifts, groups)
                      : convolveByElements(image, weight, shifts, groups);
}

/// A transposed convolution's weight in the layout of a convolution's.
Expr withOutputsFirst(Expr weight, int64_t groups) {
  int64_t inputs = weight.shape()[0] / groups, outputs = weight.shape()[1];
  Shape split{groups, inputs, outputs}, merged{groups * outputs, inputs};
  llvm::append_range(split, kernelOf(weight));
  llvm::append_range(merged, kernelOf(weight));
  return reshape(transpose(reshape(weight, split), 1, 2), merged);
}

/// Before the padding is cut off.
nn::Size transposedSize(const Image &image, const TransposedWindow &window, int64_t d) {
  return (image.size(d) - 1) * window.stride[d] + window.span(d) + window.outputPadding[d];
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
  Expr y = convolve(image, weight, image.slide(window), groups);
  return image.withChannelsFirst(bias ? y + bias : y);
}

Check checkTransposedConvolution(const Image &image, const TransposedWindow &window) {
  for (int64_t d : llvm::seq(image.dimensions())) {
    if (window.outputPadding[d] >= std::max(window.stride[d], window.dilation[d]))
      return Problem("output_padding", "'output_padding' is {}, and must be less than the {} of {}",
                     window.outputPadding[d],
                     window.dilation[d] > window.stride[d] ? "dilation" : "stride",
                     std::max(window.stride[d], window.dilation[d]));
    if (std::optional<int64_t> size = transposedSize(image, window, d).constant();
        size && *size <= 2 * window.padding[d])
      return Problem("padding", "a padding of {} on both sides leaves nothing of {} elements",
                     window.padding[d], *size);
  }
  return {};
}

// Input i and tap k meet at output i * stride - padding + k * dilation.
Expr transposedConvolution(const Image &image, Expr weight, Expr bias,
                           const TransposedWindow &window, int64_t groups) {
  SmallVector<nn::Shift> shifts;
  for (int64_t d : llvm::seq(image.dimensions()))
    shifts.push_back({.size = (transposedSize(image, window, d) - window.paddingOf(d)).dim(),
                      .dilation = -window.dilation[d],
                      .offset = window.padding[d],
                      .spacing = window.stride[d]});
  Expr y =
      groups == 1
          ? multiplyWindows(image, image.windows(image.pixels(), window.kernel, shifts), weight, 0)
          : convolve(image, withOutputsFirst(weight, groups), shifts, groups);
  return image.withChannelsFirst(bias ? y + bias : y);
}

} // namespace nnc::layers
