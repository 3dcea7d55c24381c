// Convolutions and pools.
#include "compiler/frontend/onnx/operators/Common.h"
#include "layers/Activations.h"
#include "layers/Convolution.h"
#include "layers/Elementwise.h"
#include "layers/Pooling.h"
#include "layers/Reductions.h"
#include "layers/Vectors.h"
#include "layers/Views.h"

namespace nnc::frontend::onnx {
namespace {

using layers::Image;
using layers::Window;

Image imageOf(Call &call, Expr x) {
  fixedSize(call, x, 1);
  for (int64_t axis = 2; axis < x.rank(); ++axis)
    call.require(layers::checkSampleAxis(call.op(), x, axis));
  return {x, x.rank() - 2};
}

/// With the padding of `pads`.
Window readWindow(Call &call, ArrayRef<int64_t> kernel) {
  size_t dimensions = kernel.size();
  Shape pads = call.list("pads", 2 * dimensions, 0, 0);
  Window window{.kernel = Shape(kernel),
                .stride = call.list("strides", dimensions, 1, 1),
                .padding = Shape(ArrayRef(pads).take_front(dimensions)),
                .dilation = call.list("dilations", dimensions, 1, 1)};
  for (size_t d : llvm::seq(dimensions)) {
    window.paddingAtEnd.push_back(pads[dimensions + d]);
    if (window.span(int64_t(d)) > kMaxElements)
      call.refuse("its window is too large");
  }
  return window;
}

StringRef autoPadOf(Call &call) {
  return call.choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
}

void sharePadding(Window &window, int64_t d, int64_t total, bool endGetsMore) {
  int64_t half = llvm::divideFloorSigned(total, 2);
  window.padding[d] = endGetsMore ? half : total - half;
  window.paddingAtEnd[d] = total - window.padding[d];
}

Window slidingWindow(Call &call, const Image &image, ArrayRef<int64_t> kernel) {
  Window window = readWindow(call, kernel);
  StringRef automatic = autoPadOf(call);
  for (int64_t d : llvm::seq(automatic.starts_with("SAME") ? image.dimensions() : 0)) {
    std::optional<int64_t> rest = ((image.size(d) - 1) % window.stride[d]).constant();
    if (!rest)
      call.refuse("its padding depends on the run-time size {}", image.size(d).describe());
    sharePadding(window, d, std::max<int64_t>(window.span(d) - 1 - *rest, 0),
                 automatic == "SAME_UPPER");
  }
  return window;
}

Expr kernelsOf(Call &call, const Image &image) {
  call.ignore({"kernel_shape"});
  Expr weight = call.floats(1);
  if (weight.rank() != image.dimensions() + 2 || !nn::isStatic(weight.value()))
    call.refuse("a weight of shape {} does not fit {}", describe(weight.shape()),
                describe(call.any(0).shape()));
  return weight;
}

void checkChannels(Call &call, const Image &image, int64_t taken, int64_t given, int64_t groups) {
  if (image.channels() != taken)
    call.refuse("its weight takes {} channels, but its input has {}", taken, image.channels());
  call.require(layers::checkGroups(image, given, groups));
}

Results buildConv(Call &call) {
  Image image = imageOf(call, call.floats(0, 3));
  Expr weight = kernelsOf(call, image);
  int64_t groups = call.integer("group", 1, 1), channels = weight.shape()[0];
  checkChannels(call, image, weight.shape()[1] * groups, channels, groups);
  Window window = slidingWindow(call, image, weight.shape().drop_front(2));
  call.require(layers::checkWindow(call.op(), image, window));
  return layers::convolution(image, weight, call.has(2) ? call.shaped(2, channels) : Expr(), window,
                             groups);
}

Results buildConvTranspose(Call &call) {
  Image image = imageOf(call, call.floats(0, 3));
  Expr weight = kernelsOf(call, image);
  int64_t groups = call.integer("group", 1, 1), channels = weight.shape()[1] * groups;
  checkChannels(call, image, weight.shape()[0], channels, groups);
  layers::TransposedWindow window{readWindow(call, weight.shape().drop_front(2)),
                                  call.list("output_padding", image.dimensions(), 0, 0)};
  Shape wanted = call.list("output_shape", image.dimensions(), 1, 0);
  StringRef automatic = autoPadOf(call);
  for (int64_t d : llvm::seq(image.dimensions())) {
    Size full = (image.size(d) - 1) * window.stride[d] + window.span(d) + window.outputPadding[d];
    if (wanted[d] > 0 || automatic.starts_with("SAME")) {
      std::optional<int64_t> total =
          (full - (wanted[d] > 0 ? wanted[d] : image.size(d) * window.stride[d])).constant();
      if (!total)
        call.refuse("its padding depends on the run-time size {}", image.size(d).describe());
      sharePadding(window, d, std::max<int64_t>(*total, 0), automatic == "SAME_UPPER");
      window.paddingAtEnd[d] += std::min<int64_t>(*total, 0);
    }
    if (call.checked(full - window.paddingOf(d)).front() == 0)
      call.refuse("its padding leaves nothing");
  }
  return layers::transposedConvolution(
      image, weight, call.has(2) ? call.shaped(2, channels) : Expr(), window, groups);
}

Results buildCausalConv(Call &call) {
  Expr x = call.floats(0, 3), weight = call.floats(1, 3);
  int64_t channels = imageOf(call, x).channels(), kernel = fixedSize(call, weight, -1);
  Window window{{kernel}, {1}, {0}, {call.integer("dilation", 1, 1)}};
  Shape history = call.checked({x.shape()[0], channels, window.span(0) - 1});
  if (x.rank() != 3)
    call.refuse("it needs [batch, channels, length], but is given {}", describe(x.shape()));
  Expr all = call.has(3) ? nn::concat({call.shaped(3, history), x}, 2) : pad(x, 2, history[2], 0);
  Expr y = layers::convolution(Image(all, 1), call.shaped(1, {channels, 1, kernel}),
                               call.has(2) ? call.shaped(2, channels) : Expr(), window, channels);
  return Tensors{call.choice("activation", {"none", "silu", "swish"}) == "none" ? y
                                                                                : layers::silu(y),
                 history[2] == 0 ? Tensor::empty(history, x.element())
                                 : slice(all, 2, x.shape()[2], history[2])};
}

struct Pool {
  explicit Pool(Call &call, Expr x)
      : image(imageOf(call, x)),
        window(slidingWindow(call, image, call.list("kernel_shape", image.dimensions(), 1))),
        askedAtEnd(window.paddingAtEnd) {
    // Rounding up lets a last window hang over the end, if it starts before the padding there.
    if (call.flag("ceil_mode") && autoPadOf(call) == "NOTSET")
      for (auto [d, end] : llvm::enumerate(window.paddingAtEnd))
        end = std::min(end + window.stride[d], window.span(int64_t(d))) - 1;
    call.require(layers::checkWindow(call.op(), image, window));
  }

  /// Which share of each window counts along one dimension, for a result `y`.
  Expr shareOf(Expr y, int64_t d, bool countsPadding) const {
    Expr start = positionsAlong(y, d + 2) * double(window.stride[d]) - double(window.padding[d]);
    Expr tap = layers::repeatLast(start, window.kernel[d]) +
               nn::iota(y.builder(), window.kernel[d]) * double(window.dilation[d]);
    Expr counts =
        tap < nn::sizeOf(y.builder(), image.size(d) + (countsPadding ? askedAtEnd[d] : 0));
    return reduce(ReduceKind::Sum, toFloat(countsPadding ? counts : counts & (tap >= 0)),
                  y.rank()) /
           double(window.kernel[d]);
  }

  Image image;
  Window window;
  Shape askedAtEnd;
};

/// Where each window's first largest element lies in all of `x`.
Expr positionsOfLargest(Call &call, const Pool &pool, Expr x, Expr largest) {
  Shape order = layers::axesOf(x);
  if (call.flag("storage_order"))
    std::reverse(order.begin() + 2, order.end());
  auto numbered = [&](ArrayRef<int64_t> axes) {
    Expr number = nn::sizeOf(x.builder(), 0);
    for (int64_t axis : axes)
      number = number * sizeAlong(x, axis) + positionsAlong(x, axis);
    return expand(number, x.shape());
  };
  const Image &image = pool.image;
  auto windowsOf = [&](Expr all, double fill) {
    SmallVector<nn::Shift> shifts = image.slide(pool.window);
    for (nn::Shift &shift : shifts)
      shift.fill = fill;
    return image.windows(Image(all, image.dimensions()).pixels(), pool.window.kernel, shifts);
  };
  Expr values = windowsOf(x, -INFINITY), places = windowsOf(numbered(order), INT32_MAX);
  Expr peak =
      layers::broadcastBack(Image(largest, image.dimensions()).pixels(), values, image.taps());
  return image.withChannelsFirst(reduce(
      ReduceKind::Min, select(values == peak, places, places.scalar(INT32_MAX)), image.taps()));
}

Results buildMaxPool(Call &call) {
  call.ignore({"storage_order"});
  Expr x = call.any(0).element().isInteger(8) ? toFloat(call.any(0)) : call.floats(0);
  if (x.rank() < 3)
    call.refuse("it needs [batch, channels, ...], but is given {}", describe(x.shape()));
  Pool pool(call, x);
  Expr y = layers::maxPool(pool.image, pool.window);
  return Tensors{convert(y, call.any(0).element()),
                 call.wants(1) ? positionsOfLargest(call, pool, x, y) : Tensor()};
}

Results buildAveragePool(Call &call) {
  Pool pool(call, call.floats(0, 3));
  bool countsPadding = call.flag("count_include_pad");
  for (auto [asked, end, dilation] :
       llvm::zip_equal(pool.askedAtEnd, pool.window.paddingAtEnd, pool.window.dilation))
    if (countsPadding && end > asked && dilation > 1)
      call.refuse("runtimes disagree on how many elements a dilated window has past the padding");
  Expr y = layers::averagePool(call.trace(), pool.image, pool.window);
  for (int64_t d : llvm::seq(pool.image.dimensions()))
    if (countsPadding ? pool.window.paddingAtEnd[d] > pool.askedAtEnd[d]
                      : pool.window.paddingOf(d) > 0)
      y = y / pool.shareOf(y, d, countsPadding);
  return y;
}

Results buildLpPool(Call &call) {
  auto p = double(call.integer("p", 2, 1));
  Pool pool(call, layers::power(map(MapKind::Abs, call.floats(0, 3)), p));
  Expr mean = layers::averagePool(call.trace(), pool.image, pool.window);
  return layers::power(mean * layers::approximateElements(pool.window.kernel), 1 / p);
}

Results buildGlobalPool(Call &call) {
  Expr x = call.floats(0, 3);
  Image image = imageOf(call, x);
  Shape ones(image.dimensions(), 1), pixels = nn::axisRange(2, image.dimensions());
  if (call.op() == "GlobalMaxPool")
    return layers::adaptiveMaxPool(image, ones);
  return layers::keepAxes(call.op() == "GlobalLpPool"
                              ? layers::vectorNorm(x, pixels, double(call.integer("p", 2, 1)))
                              : layers::mean(call.trace(), x, pixels),
                          x, pixels);
}

} // namespace

Operators windowOperators() {
  return {
      {"Conv", buildConv},
      {"ConvTranspose", buildConvTranspose},
      {"CausalConvWithState", buildCausalConv},
      {"MaxPool", buildMaxPool},
      {"AveragePool", buildAveragePool},
      {"LpPool", buildLpPool},
      {"GlobalMaxPool", buildGlobalPool},
      {"GlobalAveragePool", buildGlobalPool},
      {"GlobalLpPool", buildGlobalPool},
  };
}

} // namespace nnc::frontend::onnx
