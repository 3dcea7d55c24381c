// Convolutions, pooling and upsampling. Each is a sum or a maximum over views of an image.
// Inside these functions the channels stand last, so that a pixel is a row of a product. The
// permutations between two of them cancel.
#include "compiler/frontend/functions/Formulas.h"
#include "compiler/frontend/functions/Functions.h"

namespace nnc::frontend {
namespace {
using nn::axisRange;

constexpr int64_t kMaxSetting = 1 << 15;

/// The argument `x`, as [leading axes, spatial axes, channels].
class Image {
public:
  Image(Call &call, int64_t dimensions) : call(call), dimensions(dimensions) {
    Expr x = call.floats("x");
    for (int64_t axis = -dimensions - 1; axis < 0; ++axis)
      call.staticSize(x, axis);
    first = x.rank() - dimensions - 1;
    order = axesOf(x);
    std::rotate(order.begin() + first, order.begin() + first + 1, order.end());
    pixels = permute(x, order);
  }

  int64_t channels() const { return pixels.shape().back(); }
  int64_t size(int64_t dimension) const { return pixels.shape()[first + dimension]; }
  /// The axes of `windows` that run over a window.
  Shape taps() const { return axisRange(first + dimensions, dimensions); }
  Expr withChannelsFirst(Expr y) const { return permute(y, nn::inverted(order)); }

  /// An argument that is one number for all dimensions, or one for each.
  Shape setting(StringRef name, int64_t least) const {
    const Term &term = call.term(name);
    if (!term.ifList())
      return Shape(dimensions, term.integer(formatText("'{}'", name), least, kMaxSetting));
    if (std::ssize(*term.ifList()) != dimensions)
      throw ModelError(term.place, "'{}' takes a number or a list of {}, but this list has {}",
                       name, dimensions, term.ifList()->size());
    return llvm::map_to_vector(*term.ifList(), [&](const Term &item) {
      return item.integer(formatText("'{}'", name), least, kMaxSetting);
    });
  }

  /// Windows that slide over the padded image.
  SmallVector<nn::Shift> sliding(const Shape &kernel, const Shape &stride, const Shape &padding,
                                 const Shape &dilation) const {
    SmallVector<nn::Shift> shifts;
    for (int64_t d : llvm::seq(dimensions)) {
      int64_t span = dilation[d] * (kernel[d] - 1) + 1, padded = size(d) + 2 * padding[d];
      if (span > padded)
        throw ModelError(call.place(),
                         "the window of '{}' spans {} elements, but axis {} of its input has {} "
                         "with its padding",
                         call.name(), span, first + d + 1, padded);
      shifts.push_back({.size = (padded - span) / stride[d] + 1,
                        .stride = stride[d],
                        .dilation = dilation[d],
                        .offset = -padding[d]});
    }
    return shifts;
  }

  /// [leading axes, positions of the window, positions in it, channels] of some channels of
  /// `pixels`, which may be split into several axes. More than one of `copies` make a last axis.
  Expr windows(Expr x, const Shape &kernel, ArrayRef<nn::Shift> shifts, int64_t copies = 1) const {
    Shape shape(x.shape());
    shape.insert(shape.begin() + first + dimensions, kernel.begin(), kernel.end());
    Shape axes = nn::otherAxes(std::ssize(shape), taps());
    if (copies > 1)
      shape.push_back(copies);
    x = broadcast(x, shape, axes);
    for (auto [d, given] : llvm::enumerate(shifts)) {
      nn::Shift settings = given;
      settings.axis = first + int64_t(d);
      settings.tap = settings.axis + dimensions;
      x = shift(x, settings);
    }
    return x;
  }

  /// Sums the products of `windows` and a weight whose taps follow its two channel axes.
  Expr convolve(Expr windows, Expr weight, int64_t inputAxis) const {
    Shape weightAxes = axisRange(2, dimensions);
    weightAxes.push_back(inputAxis);
    return contract(windows, axisRange(first + dimensions, dimensions + 1), weight, weightAxes);
  }

  Expr pixels;

private:
  Call &call;
  int64_t dimensions, first;
  Shape order;
};

/// The weight, and the bias or null. PyTorch bounds both by the weight's size after its first axis.
std::pair<Expr, Expr> parametersOf(Call &call, Shape shape, const Shape &kernel) {
  shape.append(kernel);
  double bound = 1 / std::sqrt(double(staticElements(ArrayRef(shape).drop_front())));
  Initializer initializer = Initializer::uniform(-bound, bound);
  Expr weight = call.parameter("weight", shape, initializer);
  if (!call.boolean("bias"))
    return {weight, {}};
  return {weight, call.parameter("bias", call.count("channels"), initializer)};
}

// Groups of few channels would leave a matrix unit idle, so their elements are multiplied as they
// are, in the shape [..., taps, input in its group, group, output in its group]. One broadcast
// makes taps and outputs, so its gradient is one sum, and nothing as large as the windows is
// stored.
Expr convolveNarrowGroups(const Image &image, Expr weight, int64_t groups,
                          ArrayRef<nn::Shift> shifts) {
  int64_t inputs = weight.shape()[1], channels = weight.shape()[0], last = image.pixels.rank() - 1;
  Shape split(image.pixels.shape().drop_back()), swapped = axisRange(0, last);
  split.append({groups, inputs});
  swapped.append({last + 1, last});
  Expr terms = image.windows(permute(reshape(image.pixels, split), swapped),
                             Shape(weight.shape().drop_front(2)), shifts, channels / groups);

  Shape summed = image.taps(), weightOrder = axisRange(2, std::ssize(summed));
  weightOrder.append({1, 0});
  terms = terms * reshape(permute(weight, weightOrder), terms.shape().drop_front(last));
  Shape result(terms.shape().take_front(last));
  result.push_back(channels);
  summed.push_back(summed.back() + 1);
  return reshape(reduce(ReduceKind::Sum, terms, summed), result);
}

Term buildConvolution(Call &call, int64_t dimensions) {
  constexpr int64_t kMostProducts = 32, kLeastChannels = 8;
  Image image(call, dimensions);
  int64_t channels = call.count("channels"), groups = call.count("groups");
  if (image.channels() % groups != 0 || channels % groups != 0)
    throw ModelError(call.term("groups").place,
                     "cannot split {} input and {} output channels into {} groups; 'groups' must "
                     "divide both",
                     image.channels(), channels, groups);
  Shape kernel = image.setting("kernel", 1);
  auto shifts = image.sliding(kernel, image.setting("stride", 1), image.setting("padding", 0),
                              image.setting("dilation", 1));
  int64_t inputs = image.channels() / groups, outputs = channels / groups;
  auto [weight, bias] = parametersOf(call, {channels, inputs}, kernel);

  Expr y;
  int64_t last = image.pixels.rank() - 1;
  if (groups == 1 || (groups <= kMostProducts && outputs >= kLeastChannels)) {
    SmallVector<Expr> parts;
    for (int64_t group : llvm::seq(groups)) {
      Expr windows =
          image.windows(slice(image.pixels, last, group * inputs, inputs), kernel, shifts);
      parts.push_back(image.convolve(windows, slice(weight, 0, group * outputs, outputs), 1));
    }
    y = concat(parts, last);
  } else {
    y = convolveNarrowGroups(image, weight, groups, shifts);
  }
  return image.withChannelsFirst(bias ? y + bias : y);
}

// Windows that lie side by side only split each axis in two, so their gradient needs no sum.
Expr adjacentWindows(Expr x, const Shape &kernel, ArrayRef<nn::Shift> shifts) {
  int64_t first = x.rank() - 3;
  Shape split(x.shape().take_front(first)), order = axisRange(0, x.rank() + 2);
  for (int64_t d : {0, 1}) {
    x = slice(x, first + d, 0, shifts[d].size * kernel[d]);
    split.append({shifts[d].size, kernel[d]});
  }
  split.push_back(x.shape().back());
  std::swap(order[first + 1], order[first + 2]);
  return permute(reshape(x, split), order);
}

Expr poolingWindows(Call &call, const Image &image, double fill) {
  Shape kernel = image.setting("kernel", 1), padding = image.setting("padding", 0);
  for (auto [size, margin] : llvm::zip(kernel, padding))
    if (2 * margin > size)
      throw ModelError(call.term("padding").place,
                       "a padding of {} is more than half of a window of {}", margin, size);
  Shape stride = call.has("stride") ? image.setting("stride", 1) : kernel;
  auto shifts = image.sliding(kernel, stride, padding, {1, 1});
  if (stride == kernel && padding == Shape{0, 0})
    return adjacentWindows(image.pixels, kernel, shifts);
  for (nn::Shift &shift : shifts)
    shift.fill = fill;
  return image.windows(image.pixels, kernel, shifts);
}

Expr repeatEach(Expr x, int64_t axis, int64_t times) {
  Shape repeated(x.shape()), merged(x.shape());
  repeated.insert(repeated.begin() + axis + 1, times);
  merged[axis] *= times;
  return reshape(broadcast(x, repeated, nn::otherAxes(x.rank() + 1, axis + 1)), merged);
}

// Output i lies at (i + 1/2) / scale - 1/2 of the input. The elements on its two sides are in the
// repeated input, half a scale before and after it. So both are views, and the gradient is a sum.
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

Term buildConv1d(Call &call) { return buildConvolution(call, 1); }
Term buildConv2d(Call &call) { return buildConvolution(call, 2); }

// Input i and tap k meet at output i * stride - padding + k.
Term buildConvTranspose2d(Call &call) {
  Image image(call, 2);
  Shape kernel = image.setting("kernel", 1), stride = image.setting("stride", 1);
  Shape padding = image.setting("padding", 0), extra = image.setting("output_padding", 0);
  SmallVector<nn::Shift> shifts;
  for (int64_t d : {0, 1}) {
    if (extra[d] >= stride[d])
      throw ModelError(call.term("output_padding").place,
                       "'output_padding' is {}, and must be less than the stride of {}", extra[d],
                       stride[d]);
    int64_t size = (image.size(d) - 1) * stride[d] + kernel[d] + extra[d];
    if (size <= 2 * padding[d])
      throw ModelError(call.term("padding").place,
                       "a padding of {} on both sides leaves nothing of {} elements", padding[d],
                       size);
    shifts.push_back({.size = size - 2 * padding[d],
                      .dilation = -1,
                      .offset = padding[d],
                      .spacing = stride[d]});
  }
  auto [weight, bias] = parametersOf(call, {image.channels(), call.count("channels")}, kernel);
  Expr y = image.convolve(image.windows(image.pixels, kernel, shifts), weight, 0);
  return image.withChannelsFirst(bias ? y + bias : y);
}

Term buildMaxPool2d(Call &call) {
  Image image(call, 2);
  Expr largest = reduce(ReduceKind::Max, poolingWindows(call, image, -INFINITY), image.taps());
  largest.value().getDefiningOp<nn::ReduceOp>().setFirstWins(true);
  return image.withChannelsFirst(largest);
}

Term buildAvgPool2d(Call &call) {
  Image image(call, 2);
  return image.withChannelsFirst(mean(call.trace(), poolingWindows(call, image, 0), image.taps()));
}

Term buildUpsample2d(Call &call) {
  Image image(call, 2);
  auto enlarge = call.word("mode", {"nearest", "bilinear"}) == "nearest" ? repeatEach : interpolate;
  Expr y = image.pixels;
  int64_t axis = y.rank() - 3;
  for (int64_t scale : image.setting("scale", 1)) {
    if (scale > 1)
      y = enlarge(y, axis, scale);
    ++axis;
  }
  return image.withChannelsFirst(y);
}

constexpr StringLiteral kNotes = R"(
An image is `[batch, channels, height, width]`, and the input of `conv1d` is `[batch, channels, length]`.
Any axes may stand in the place of `batch`, or none. `kernel`, `stride`, `padding`, `output_padding`,
`dilation` and `scale` each take a whole number, or a pair for height and width.

| function | an axis of size `n` becomes | `weight` |
|---|---|---|
| `conv1d`, `conv2d` | `(n + 2 * padding - dilation * (kernel - 1) - 1) // stride + 1` | `[channels, inputs / groups, kernel...]` |
| `conv_transpose2d` | `(n - 1) * stride - 2 * padding + kernel + output_padding` | `[inputs, channels, kernel...]` |
| `max_pool2d`, `avg_pool2d` | `(n + 2 * padding - kernel) // stride + 1` | |
| `upsample2d` | `n * scale` | |

`inputs` is the number of input channels, and `bias` is `[channels]`. Both parameters start uniform
within `1 / sqrt(m)` of 0, where `m` is the size of `weight[0]`. Convolutions pad with zeros.

A pool's `stride` is by default its `kernel`, and its `padding` is at most half of that. Bilinear
upsampling is PyTorch's with `align_corners=False`.
)";

} // namespace

FunctionGroup windowFunctions() {
  return {"convolutions and pooling",
          {
              {"conv1d(x, channels, kernel, stride=1, padding=0, dilation=1, groups=1, bias=true, "
               "*, init=None, share=None)",
               "A convolution along the last axis", buildConv1d},
              {"conv2d(x, channels, kernel, stride=1, padding=0, dilation=1, groups=1, bias=true, "
               "*, init=None, share=None)",
               "A convolution of images", buildConv2d},
              {"conv_transpose2d(x, channels, kernel, stride=1, padding=0, output_padding=0, "
               "bias=true, *, init=None, share=None)",
               "A transposed convolution of images; `output_padding` is less than `stride`",
               buildConvTranspose2d},
              {"max_pool2d(x, kernel, stride=None, padding=0)",
               "The largest element of each window; the first of equals gets the gradient",
               buildMaxPool2d},
              {"avg_pool2d(x, kernel, stride=None, padding=0)",
               "The mean of each window, in which padding counts as zeros", buildAvgPool2d},
              {"upsample2d(x, scale, mode=nearest)",
               "Enlarges images; `mode` is `nearest` or `bilinear`", buildUpsample2d},
          },
          kNotes};
}

} // namespace nnc::frontend
