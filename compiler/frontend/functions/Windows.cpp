// Convolutions, pooling and upsampling.
#include "compiler/frontend/functions/Functions.h"
#include "layers/Convolution.h"
#include "layers/Pooling.h"
#include "layers/Upsampling.h"

namespace nnc::frontend {
namespace {

using layers::Image;

/// The argument `x`.
Image readImage(Call &call, int64_t dimensions) {
  Expr x = call.floats("x");
  for (int64_t axis = -dimensions - 1; axis < 0; ++axis)
    call.staticSize(x, axis);
  return {x, dimensions};
}

/// An argument that is one number for all of the image's dimensions, or a list of one for each.
Shape readSizes(Call &call, const Image &image, StringRef name, int64_t least) {
  constexpr int64_t kMaxSize = 1 << 15;
  auto read = [&](const Term &size) {
    return size.integer(formatText("'{}'", name), least, kMaxSize);
  };
  const Term &term = call.term(name);
  if (!term.ifList())
    return Shape(image.dimensions(), read(term));
  if (std::ssize(*term.ifList()) != image.dimensions())
    throw ModelError(term.place, "'{}' takes a number or a list of {}, but this list has {}", name,
                     image.dimensions(), term.ifList()->size());
  return llvm::map_to_vector(*term.ifList(), read);
}

/// The weight, whose shape is `shape` and then `kernel`, and the bias or null.
std::pair<Expr, Expr> parametersOf(Call &call, Shape shape, const Shape &kernel) {
  shape.append(kernel);
  Initializer initializer = Initializer::byFanIn(shape);
  Expr weight = call.parameter("weight", shape, initializer);
  if (!call.boolean("bias"))
    return {weight, {}};
  return {weight, call.parameter("bias", call.count("channels"), initializer)};
}

Term buildConvolution(Call &call, int64_t dimensions) {
  Image image = readImage(call, dimensions);
  int64_t channels = call.count("channels"), groups = call.count("groups");
  call.require(layers::checkGroups(image, channels, groups));
  layers::Window window{.kernel = readSizes(call, image, "kernel", 1),
                        .stride = readSizes(call, image, "stride", 1),
                        .padding = readSizes(call, image, "padding", 0),
                        .dilation = readSizes(call, image, "dilation", 1)};
  call.require(layers::checkWindow(call.name(), image, window));
  auto [weight, bias] = parametersOf(call, {channels, image.channels() / groups}, window.kernel);
  return layers::convolution(image, weight, bias, window, groups);
}

Term buildConv1d(Call &call) { return buildConvolution(call, 1); }
Term buildConv2d(Call &call) { return buildConvolution(call, 2); }

Term buildConvTranspose2d(Call &call) {
  Image image = readImage(call, 2);
  layers::TransposedWindow window{.kernel = readSizes(call, image, "kernel", 1),
                                  .stride = readSizes(call, image, "stride", 1),
                                  .padding = readSizes(call, image, "padding", 0),
                                  .outputPadding = readSizes(call, image, "output_padding", 0)};
  call.require(layers::checkTransposedConvolution(image, window));
  auto [weight, bias] =
      parametersOf(call, {image.channels(), call.count("channels")}, window.kernel);
  return layers::transposedConvolution(image, weight, bias, window);
}

layers::Window readPoolWindow(Call &call, const Image &image) {
  layers::Window window{.kernel = readSizes(call, image, "kernel", 1),
                        .padding = readSizes(call, image, "padding", 0),
                        .dilation = Shape(image.dimensions(), 1)};
  call.require(layers::checkPoolPadding(window.kernel, window.padding));
  window.stride = call.has("stride") ? readSizes(call, image, "stride", 1) : window.kernel;
  call.require(layers::checkWindow(call.name(), image, window));
  return window;
}

Term buildMaxPool2d(Call &call) {
  Image image = readImage(call, 2);
  return layers::maxPool(image, readPoolWindow(call, image));
}

Term buildAvgPool2d(Call &call) {
  Image image = readImage(call, 2);
  return layers::averagePool(call.trace(), image, readPoolWindow(call, image));
}

Term buildUpsample2d(Call &call) {
  using enum layers::Interpolation;
  Image image = readImage(call, 2);
  bool isNearest = call.choice("mode", {"nearest", "bilinear"}) == "nearest";
  return layers::upsample(image, readSizes(call, image, "scale", 1), isNearest ? Nearest : Linear);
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
