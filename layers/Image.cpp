#include "layers/Image.h"

namespace nnc::layers {
namespace {

nn::Size paddedSize(const Image &image, const Window &window, int64_t dimension) {
  return image.size(dimension) + window.paddingOf(dimension);
}

} // namespace

Image::Image(Expr x, int64_t dimensions)
    : leadingAxes(x.rank() - dimensions - 1), spatialAxes(dimensions), order(axesOf(x)) {
  std::rotate(order.begin() + leadingAxes, order.begin() + leadingAxes + 1, order.end());
  channelsLast = permute(x, order);
}

Image Image::padded(ArrayRef<int64_t> padding, PaddingMode mode) const {
  Image larger = *this;
  for (int64_t d : llvm::seq(spatialAxes))
    larger.channelsLast = padFromWithin(larger.channelsLast, axis(d), padding[d], padding[d], mode);
  return larger;
}

SmallVector<nn::Shift> Image::slide(const Window &window) const {
  SmallVector<nn::Shift> shifts;
  for (int64_t d : llvm::seq(spatialAxes))
    shifts.push_back(
        {.size = ((paddedSize(*this, window, d) - window.span(d)) / window.stride[d] + 1).dim(),
         .stride = window.stride[d],
         .dilation = window.dilation[d],
         .offset = -window.padding[d]});
  return shifts;
}

Expr Image::windows(Expr x, ArrayRef<int64_t> kernel, ArrayRef<nn::Shift> shifts,
                    int64_t copies) const {
  Shape shape(x.shape());
  shape.insert(shape.begin() + axis(spatialAxes), kernel.begin(), kernel.end());
  Shape axes = nn::otherAxes(std::ssize(shape), taps());
  if (copies > 1)
    shape.push_back(copies);
  x = broadcast(x, shape, axes);
  for (int64_t d : llvm::seq(spatialAxes)) {
    nn::Shift settings = shifts[d];
    settings.axis = axis(d);
    settings.tap = axis(d) + spatialAxes;
    x = shift(x, settings);
  }
  return x;
}

Check checkWindow(StringRef layer, const Image &image, const Window &window) {
  for (int64_t d : llvm::seq(image.dimensions()))
    if (std::optional<int64_t> size = paddedSize(image, window, d).constant();
        size && window.span(d) > *size)
      return Problem("",
                     "the window of '{}' spans {} elements, but axis {} of its input has {} with "
                     "its padding",
                     layer, window.span(d), image.axis(d) + 1, *size);
  return {};
}

} // namespace nnc::layers
