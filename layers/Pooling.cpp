#include "layers/Pooling.h"

#include "layers/Reductions.h"

namespace nnc::layers {
namespace {

bool areAdjacent(const Window &window) {
  size_t dimensions = window.kernel.size();
  return window.stride == window.kernel && window.padding == Shape(dimensions, 0) &&
         window.dilation == Shape(dimensions, 1);
}

// Windows that lie side by side only split each axis in two, so their gradient needs no sum.
Expr adjacentWindows(const Image &image, ArrayRef<int64_t> kernel) {
  Expr x = image.pixels();
  int64_t first = image.axis(0);
  Shape split(x.shape().take_front(first)), taps;
  for (int64_t d : llvm::seq(image.dimensions())) {
    int64_t count = image.size(d) / kernel[d];
    x = slice(x, image.axis(d), 0, count * kernel[d]);
    split.append({count, kernel[d]});
    taps.push_back(std::ssize(split) - 1);
  }
  Shape order = nn::otherAxes(std::ssize(split), taps);
  order.append(taps);
  order.push_back(std::ssize(split));
  split.push_back(image.channels());
  return permute(reshape(x, split), order);
}

Expr poolingWindows(const Image &image, const Window &window, double fill) {
  if (areAdjacent(window))
    return adjacentWindows(image, window.kernel);
  SmallVector<nn::Shift> shifts = image.slide(window);
  for (nn::Shift &shift : shifts)
    shift.fill = fill;
  return image.windows(image.pixels(), window.kernel, shifts);
}

} // namespace

Check checkPoolPadding(ArrayRef<int64_t> kernel, ArrayRef<int64_t> padding) {
  for (auto [size, margin] : llvm::zip_equal(kernel, padding))
    if (2 * margin > size)
      return Problem("padding", "a padding of {} is more than half of a window of {}", margin,
                     size);
  return {};
}

Expr maxPool(const Image &image, const Window &window) {
  Expr largest = reduce(ReduceKind::Max, poolingWindows(image, window, -INFINITY), image.taps());
  largest.value().getDefiningOp<nn::ReduceOp>().setFirstWins(true);
  return image.withChannelsFirst(largest);
}

Expr averagePool(Graph &graph, const Image &image, const Window &window) {
  return image.withChannelsFirst(mean(graph, poolingWindows(image, window, 0), image.taps()));
}

} // namespace nnc::layers
