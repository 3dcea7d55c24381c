// Operators that interpolate between pixels.
#include "compiler/frontend/onnx/Importer.h"
#include "compiler/frontend/onnx/operators/Common.h"
#include "layers/Elementwise.h"
#include "layers/Resizing.h"
#include "layers/Views.h"

namespace nnc::frontend::onnx {
namespace {

using enum MapKind;

/// The weight of a pixel at this signed distance.
Expr linearWeight(Expr distance) {
  // One-sided at 0 and at 1, so that the slope between two pixels is whole.
  return select((distance > -1) & (distance <= 1), select(distance > 0, 1 - distance, 1 + distance),
                distance.scalar(0));
}

Expr cubicWeight(Expr distance, double a) {
  Expr d = map(Abs, distance);
  return select(d < 1, ((a + 2) * d - (a + 3)) * d * d + 1,
                select(d < 2, ((a * d - 5 * a) * d + 8 * a) * d - 4 * a, d.scalar(0)));
}

Expr elementOf(Expr list, int64_t position) { return reshape(slice(list, 0, position, 1), {}); }

class Resize {
public:
  explicit Resize(Call &call)
      : call(call), isOld(call.opset() < 11), x(call.floats(0, 1)),
        mode(call.choice("mode", {"nearest", "linear", "cubic"})),
        frame(isOld ? "asymmetric"
                    : call.choice("coordinate_transformation_mode",
                                  {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel",
                                   "align_corners", "asymmetric", "tf_crop_and_resize"})),
        rounding(isOld ? "floor"
                       : call.choice("nearest_mode",
                                     {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"})),
        cubic(call.real("cubic_coeff_a", -0.75)), outside(call.real("extrapolation_value", 0)),
        antialiases(call.flag("antialias")), excludesOutside(call.flag("exclude_outside")) {
    call.asInput("scales", 1);
    const Attribute *named = call.attribute("axes");
    axes = named ? call.axes(named->integers, x.rank()) : layers::axesOf(x);
    readTargets(isOld ? 1 : 2);
  }

  Expr build() {
    if (Expr y = asLayer())
      return y;
    for (auto [position, axis] : llvm::enumerate(axes))
      if (!keeps(position))
        x = resample(position, axis);
    return x;
  }

private:
  void readTargets(size_t scalesInput) {
    StringRef policy =
        call.choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
    bool byScale = call.has(scalesInput);
    size_t input = byScale ? scalesInput : 3;
    Expr given = byScale ? call.floats(input) : call.integers(input);
    if (given.shape() != ArrayRef<int64_t>(std::ssize(axes)))
      call.refuse("it needs a scale or a size for each of {} axes", axes.size());
    Expr common;
    for (auto [position, axis] : llvm::enumerate(axes)) {
      Expr each = toFloat(elementOf(given, int64_t(position)));
      scales.push_back(byScale ? each : each / toFloat(sizeAlong(x, axis)));
      common =
          common ? map(policy == "not_larger" ? Min : Max, {common, scales.back()}) : scales.back();
    }
    stretches = !byScale && policy == "stretch";
    if (!byScale && !stretches)
      scales.assign(axes.size(), common);
    for (auto [position, axis] : llvm::enumerate(axes)) {
      Expr length = scales[position] * toFloat(sizeAlong(x, axis));
      Expr size = stretches ? elementOf(given, int64_t(position))
                            : map(Floor, byScale ? length : length + 0.5);
      std::optional<Known> known = call.importer.assuming.repeatedIn(size.value());
      Shape shape = known && known->size() ? Shape(x.rank(), call.checked(*known->size()).front())
                                           : call.declaredShape(input);
      if (std::ssize(shape) != x.rank() || shape[axis] == 0)
        call.refuse("it leaves nothing of axis {}", axis);
      sizes.push_back(shape[axis]);
    }
  }

  bool keeps(size_t position) const {
    int64_t size = x.shape()[axes[position]];
    return sizes[position] == size &&
           (isBatchAxis(size) ||
            (frame != "tf_crop_and_resize" && (stretches || call.numberIn(scales[position]) == 1)));
  }

  /// Null unless it is one of PyTorch's kinds, which have a layer.
  Expr asLayer() const {
    using enum layers::Interpolation;
    bool aligns = frame == "align_corners";
    bool isCentred =
        frame == "half_pixel" || (frame == "pytorch_half_pixel" && !llvm::is_contained(sizes, 1));
    if (x.rank() < 3 || axes != layers::axesOf(x) || !keeps(0) || !keeps(1) ||
        hasBatch(x.shape().drop_front()) || hasBatch(ArrayRef(sizes).drop_front()) ||
        nn::isDynamic(x.shape()[1]) || antialiases || excludesOutside || cubic != -0.75 ||
        !(mode == "nearest" ? frame == "asymmetric" && rounding == "floor" : isCentred || aligns))
      return {};
    SmallVector<layers::Extent> extents;
    for (size_t axis = 2; axis < sizes.size(); ++axis) {
      extents.push_back({sizes[axis], stretches ? std::nullopt : call.numberIn(scales[axis])});
      if (!stretches && !extents.back().scale)
        return {};
    }
    return layers::resize({x, x.rank() - 2}, extents,
                          mode == "nearest"  ? Nearest
                          : mode == "linear" ? Linear
                                             : Cubic,
                          aligns);
  }

  /// Where each new pixel lies among the old.
  Expr coordinates(size_t position, Expr before) const {
    Expr i = toFloat(nn::iota(call.builder(), sizes[position])), scale = scales[position];
    Expr after = toFloat(sizeAlong(i, 0));
    Expr centred = (i + 0.5) / scale - 0.5, share = i / select(after > 1, after - 1, i.scalar(1));
    if (frame == "asymmetric")
      return i / scale;
    if (frame == "align_corners")
      return share * (before - 1);
    if (frame == "pytorch_half_pixel")
      return select(after > 1, centred, i.scalar(0));
    if (frame == "half_pixel_symmetric")
      return centred + 0.5 * (before - after / scale);
    if (frame == "half_pixel")
      return centred;
    Expr region = call.shaped(1, 2 * std::ssize(axes));
    Expr start = elementOf(region, int64_t(position)),
         end = elementOf(region, int64_t(position + axes.size()));
    return (start + select(after > 1, share, i.scalar(0.5)) * (end - start)) * (before - 1);
  }

  Expr resample(size_t position, int64_t axis) const {
    Expr size = sizeAlong(x, axis), at = coordinates(position, toFloat(size));
    // A division's last bit must not decide on which side of a boundary a pixel lies.
    Expr boundary = map(Round, 2 * at) * 0.5;
    at = select(map(Abs, at - boundary) <= (map(Abs, at) + 1) * 0x1p-21, boundary, at);
    auto pixelsAt = [&](Expr index) {
      return takeAlong(x, layers::clamp(index, size.scalar(0), size - 1), axis);
    };
    Expr y;
    if (mode == "nearest") {
      double offset = rounding == "round_prefer_floor"  ? -0.5
                      : rounding == "round_prefer_ceil" ? 0.5
                                                        : 0;
      y = pixelsAt(toInteger(map(offset < 0 || rounding == "ceil" ? Ceil : Floor, at + offset)));
    } else {
      int64_t reach = mode == "cubic" ? 2 : 1;
      if (antialiases)
        reach *= ceilDiv(fixedSize(call, x, axis), fixedSize(call, at, 0)) + 1;
      at = layers::repeatLast(at, call.checked(Size(2 * reach)).front());
      Expr index = toInteger(map(Floor, at)) + positionsAlong(at, 1) - double(reach - 1);
      Expr distance = (toFloat(index) - at) *
                      (antialiases ? map(Min, {scales[position], at.scalar(1)}) : at.scalar(1));
      Expr weights = mode == "cubic" ? cubicWeight(distance, cubic) : linearWeight(distance);
      if (excludesOutside)
        weights = select((index >= 0) & (index < size), weights, at.scalar(0));
      weights = weights / broadcast(reduce(ReduceKind::Sum, weights, 1), weights.shape(), 0);
      Expr pixels = pixelsAt(index);
      y = reduce(ReduceKind::Sum, pixels * broadcast(weights, pixels.shape(), {axis, axis + 1}),
                 axis + 1);
      at = reshape(slice(at, 1, 0, 1), at.shape().front());
    }
    if (frame != "tf_crop_and_resize")
      return y;
    return select(alongAxis((at >= 0) & (at <= toFloat(size - 1)), axis, y.rank()), y,
                  y.scalar(outside));
  }

  Call &call;
  bool isOld;
  Expr x;
  StringRef mode, frame, rounding;
  double cubic, outside;
  bool antialiases, excludesOutside;
  /// Whether the sizes are given, and taken as they are.
  bool stretches = false;
  Shape axes, sizes;
  SmallVector<Expr> scales;
};

struct Tap {
  /// Row-major among the pixels.
  Expr index, weight;
};

SmallVector<Tap> tapsAround(Expr at, StringRef mode) {
  if (mode == "nearest")
    return {{toInteger(map(Round, at)), at.scalar(1)}};
  int reach = mode.ends_with("cubic") ? 2 : 1;
  SmallVector<Tap> taps;
  for (int tap = 1 - reach; tap <= reach; ++tap) {
    Expr pixel = map(Floor, at) + tap;
    taps.push_back(
        {toInteger(pixel), reach == 2 ? cubicWeight(pixel - at, -0.75) : linearWeight(pixel - at)});
  }
  return taps;
}

Results buildGridSample(Call &call) {
  Expr x = call.floats(0, 3), grid = call.floats(1);
  int64_t dimensions = x.rank() - 2, channels = fixedSize(call, x, 1);
  if (dimensions > 3 || grid.rank() != x.rank() || grid.shape().back() != dimensions ||
      grid.shape()[0] != x.shape()[0] || hasBatch(x.shape().drop_front()))
    call.refuse("a grid of shape {} does not fit {}", describe(grid.shape()), describe(x.shape()));
  StringRef mode = call.choice("mode", {"linear", "bilinear", "nearest", "cubic", "bicubic"});
  StringRef padding = call.choice("padding_mode", {"zeros", "border", "reflection"});
  bool aligns = call.flag("align_corners");

  SmallVector<Tap> taps{{nn::sizeOf(call.builder(), 0), x.scalar(1)}};
  for (int64_t d : llvm::seq(dimensions)) {
    Expr size = sizeAlong(x, d + 2), length = toFloat(size);
    Expr at =
        reshape(slice(grid, grid.rank() - 1, dimensions - 1 - d, 1), grid.shape().drop_back()) + 1;
    at = aligns ? at * 0.5 * (length - 1) : (at * length - 1) * 0.5;
    SmallVector<Tap> outer = std::exchange(taps, {});
    for (auto [index, weight] : tapsAround(at, mode)) {
      if (padding != "zeros")
        index = padding == "border" ? layers::clamp(index, size.scalar(0), size - 1)
                                    : reflected(index, size, !aligns);
      for (const Tap &each : outer)
        taps.push_back({select((each.index >= 0) & (index >= 0) & (index < size),
                               each.index * size + index, size.scalar(-1)),
                        each.weight * weight});
    }
  }
  layers::Image image(x, dimensions);
  Expr table = reshape(image.pixels(),
                       {x.shape()[0], Size::productOf(x.shape().drop_front(2)).dim(), channels}),
       y;
  for (const Tap &tap : taps) {
    Expr term = gather(table, tap.index, 1) * layers::repeatLast(tap.weight, channels);
    y = y ? y + term : term;
  }
  return image.withChannelsFirst(y);
}

Results buildAffineGrid(Call &call) {
  Expr theta = call.floats(0, 3);
  int64_t dimensions = fixedSize(call, theta, 1);
  Shape given = call.shapeFrom(1);
  if (theta.rank() != 3 || theta.shape()[2] != dimensions + 1 ||
      std::ssize(given) != dimensions + 2 || llvm::is_contained(given, 0))
    call.refuse("a matrix of shape {} does not fit {}", describe(theta.shape()), describe(given));
  ArrayRef<int64_t> sizes = ArrayRef(given).slice(call.sizes(1) ? 2 : 1, dimensions);
  bool aligns = call.flag("align_corners");
  Shape apart(dimensions + 2, 1);
  apart.front() = theta.shape()[0];
  apart.back() = dimensions;
  auto column = [&](int64_t position) { return reshape(slice(theta, 2, position, 1), apart); };
  Expr y = column(dimensions);
  for (auto [d, size] : llvm::enumerate(sizes)) {
    Expr i = toFloat(nn::iota(call.builder(), size)), length = toFloat(sizeAlong(i, 0));
    Expr at = (2 * i + 1 - length) / (aligns ? map(Max, {length - 1, i.scalar(1)}) : length);
    y = y + alongAxis(at, int64_t(d) + 1, dimensions + 2) * column(dimensions - 1 - int64_t(d));
  }
  return y;
}

} // namespace

Operators samplingOperators() {
  auto resize = [](Call &call) { return Resize(call).build(); };
  return {
      {"Resize", resize},
      {"Upsample", resize},
      {"GridSample", buildGridSample},
      {"AffineGrid", buildAffineGrid},
  };
}

} // namespace nnc::frontend::onnx
