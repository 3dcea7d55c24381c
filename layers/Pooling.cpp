#include "layers/Pooling.h"

#include "layers/Generators.h"
#include "layers/Indexing.h"
#include "layers/Reductions.h"

namespace nnc::layers {
namespace {

bool areAdjacent(const Window &window) {
  size_t dimensions = window.kernel.size();
  auto isBare = [&](int64_t d) { return window.paddingOf(d) == 0; };
  return window.stride == window.kernel && llvm::all_of(llvm::seq<int64_t>(dimensions), isBare) &&
         window.dilation == Shape(dimensions, 1);
}

// Windows that lie side by side only split each axis in two, so their gradient needs no sum. There
// are `counts` of them, and either those or `kernel` are static.
Expr adjacentWindows(const Image &image, ArrayRef<int64_t> counts, ArrayRef<int64_t> kernel) {
  Expr x = image.pixels();
  int64_t first = image.axis(0);
  Shape split(x.shape().take_front(first)), taps;
  for (int64_t d : llvm::seq(image.dimensions())) {
    x = slice(x, image.axis(d), 0, (nn::Size(counts[d]) * kernel[d]).dim());
    split.append({counts[d], kernel[d]});
    taps.push_back(std::ssize(split) - 1);
  }
  Shape order = nn::otherAxes(std::ssize(split), taps);
  order.append(taps);
  order.push_back(std::ssize(split));
  split.push_back(image.channels());
  return permute(reshape(x, split), order);
}

Expr poolingWindows(const Image &image, const Window &window, double fill) {
  SmallVector<nn::Shift> shifts = image.slide(window);
  if (areAdjacent(window))
    return adjacentWindows(image, llvm::map_to_vector(shifts, std::mem_fn(&nn::Shift::size)),
                           window.kernel);
  for (nn::Shift &shift : shifts)
    shift.fill = fill;
  return image.windows(image.pixels(), window.kernel, shifts);
}

Expr firstLargest(Expr x, ArrayRef<int64_t> axes) {
  Expr largest = reduce(ReduceKind::Max, x, axes);
  largest.value().getDefiningOp<nn::ReduceOp>().setFirstWins(true);
  return largest;
}

/// Null unless `counts` are known to divide the image's sizes.
Expr evenWindows(const Image &image, ArrayRef<int64_t> counts) {
  Shape kernel;
  for (int64_t d : llvm::seq(image.dimensions())) {
    std::optional<nn::Size> length = image.size(d).exactlyOver(counts[d]);
    if (!length)
      return {};
    kernel.push_back(length->dim());
  }
  return adjacentWindows(image, counts, kernel);
}

/// The windows of an adaptive pool along one axis, which differ in length and may overlap.
struct UnevenWindows {
  UnevenWindows(ImplicitLocOpBuilder &builder, const nn::Size &size, int64_t count) {
    // floor((i * size + rounding) / count), without a product that could overflow.
    Expr whole = sizeOf(builder, size / count), rest = sizeOf(builder, size % count);
    auto edge = [&](Expr i, int64_t rounding) {
      return i * whole +
             map(MapKind::UnsignedDiv, {i * rest + double(rounding), i.scalar(double(count))});
    };
    Expr i = nn::iota(builder, count), starts = edge(i, 0);
    lengths = edge(i + 1, count - 1) - starts;

    Shape shape{count, ((size + (2 * count - 2)) / count).dim()};
    Expr tap = positions(builder, shape, 1);
    first = broadcast(starts, shape, 0);
    elements = first + tap;
    isInside = tap < broadcast(lengths, shape, 0);
  }

  /// Of i32, one for each window.
  Expr lengths;
  /// These are [windows, taps], with enough taps for the longest window.
  Expr first, elements, isInside;
};

} // namespace

Check checkPoolPadding(ArrayRef<int64_t> kernel, ArrayRef<int64_t> padding) {
  for (auto [size, margin] : llvm::zip_equal(kernel, padding))
    if (2 * margin > size)
      return Problem("padding", "a padding of {} is more than half of a window of {}", margin,
                     size);
  return {};
}

Expr maxPool(const Image &image, const Window &window) {
  return image.withChannelsFirst(
      firstLargest(poolingWindows(image, window, -INFINITY), image.taps()));
}

Expr averagePool(Graph &graph, const Image &image, const Window &window) {
  return image.withChannelsFirst(mean(graph, poolingWindows(image, window, 0), image.taps()));
}

Expr adaptiveMaxPool(const Image &image, ArrayRef<int64_t> sizes) {
  if (Expr windows = evenWindows(image, sizes))
    return image.withChannelsFirst(firstLargest(windows, image.taps()));
  Expr y = image.pixels();
  // Taking the last dimension first lets the first element in row-major order win.
  for (int64_t d : llvm::reverse(llvm::seq(image.dimensions()))) {
    UnevenWindows windows(y.builder(), image.size(d), sizes[d]);
    y = take(y, select(windows.isInside, windows.elements, windows.first), image.axis(d));
    y = firstLargest(y, image.axis(d) + 1);
  }
  return image.withChannelsFirst(y);
}

Expr adaptiveAveragePool(Graph &graph, const Image &image, ArrayRef<int64_t> sizes) {
  if (Expr windows = evenWindows(image, sizes))
    return image.withChannelsFirst(mean(graph, windows, image.taps()));
  Expr y = image.pixels();
  for (int64_t d : llvm::seq(image.dimensions())) {
    UnevenWindows windows(y.builder(), image.size(d), sizes[d]);
    Expr nowhere = windows.first.scalar(-1);
    y = take(y, select(windows.isInside, windows.elements, nowhere), image.axis(d));
    y = reduce(ReduceKind::Sum, y, image.axis(d) + 1);
    y = y / broadcast(toFloat(windows.lengths), y.shape(), image.axis(d));
  }
  return image.withChannelsFirst(y);
}

} // namespace nnc::layers
