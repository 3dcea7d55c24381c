#include "layers/Augmentation.h"

#include "layers/Elementwise.h"
#include "layers/Generators.h"
#include "layers/Indexing.h"
#include "layers/Reductions.h"

namespace nnc::layers {
namespace {

using enum MapKind;

int64_t heightOf(Expr x) { return x.shape()[x.rank() - 2]; }
int64_t widthOf(Expr x) { return x.shape().back(); }

/// Each sample's own value, at all of its places.
Expr over(ArrayRef<int64_t> shape, Expr bySample) { return broadcast(bySample, shape, {0}); }

Shape resized(Expr x, int64_t height, int64_t width) {
  Shape shape(x.shape().drop_back(2));
  shape.append({height, width});
  return shape;
}

/// The row and the column of each place.
std::pair<Expr, Expr> gridOf(Expr x, ArrayRef<int64_t> shape) {
  return {positions(x.builder(), shape, x.rank() - 2), positions(x.builder(), shape, x.rank() - 1)};
}

Expr withSidesMerged(Expr x) {
  Shape shape(x.shape().drop_back(2));
  shape.push_back(heightOf(x) * widthOf(x));
  return reshape(x, shape);
}

Expr pixelsAt(Expr x, Expr row, Expr column) {
  Expr isInside = (row >= 0) & (row < heightOf(x)) & (column >= 0) & (column < widthOf(x));
  Expr place = select(isInside, row * widthOf(x) + column, row.scalar(-1));
  Expr found = reshape(gatherElements(withSidesMerged(x), withSidesMerged(place), x.rank() - 2),
                       place.shape());
  return isFloat(x) ? found : select(isInside, found, x.scalar(-1));
}

/// A pixel's centre is at whole coordinates.
Expr sample(Expr x, Expr row, Expr column) {
  if (!isFloat(x))
    return pixelsAt(x, toInteger(map(Floor, row + 0.5)), toInteger(map(Floor, column + 0.5)));
  Expr above = map(Floor, row), before = map(Floor, column);
  auto alongRow = [&](Expr whole) {
    return lerp(pixelsAt(x, whole, toInteger(before)), pixelsAt(x, whole, toInteger(before) + 1),
                column - before);
  };
  Expr upper = alongRow(toInteger(above));
  return lerp(upper, alongRow(toInteger(above) + 1), row - above);
}

Expr toUnitRange(Expr x) { return clamp(x, x.scalar(0), x.scalar(1)); }
Expr channel(Expr x, int64_t index) { return slice(x, 1, index, 1); }

Expr toGrey(Expr x) {
  if (x.shape()[1] == 1)
    return x;
  Expr red = channel(x, 0) * 0.2989, green = channel(x, 1) * 0.587;
  return red + green + channel(x, 2) * 0.114;
}

Expr blend(Expr neutral, Expr x, Expr factor) {
  return toUnitRange(lerp(neutral, x, over(x.shape(), factor)));
}

} // namespace

Expr crop(Expr x, Expr top, Expr left, int64_t height, int64_t width) {
  Shape shape = resized(x, height, width);
  auto [row, column] = gridOf(x, shape);
  row = row + over(shape, top);
  return pixelsAt(x, row, column + over(shape, left));
}

Box drawBox(ArrayRef<Expr> fourDraws, double aspect, Range scale, Range ratio) {
  Range logarithms{std::log(ratio.least / aspect), std::log(ratio.most / aspect)};
  Expr area = scale.at(fourDraws[0]), shape = map(Exp, logarithms.at(fourDraws[1]));
  Expr height = map(Sqrt, area / shape), width = map(Sqrt, area * shape);
  Expr excess = map(Max, {map(Max, {height, width}), area.scalar(1)});
  height = height / excess;
  width = width / excess;
  return {fourDraws[2] * (1 - height), fourDraws[3] * (1 - width), height, width};
}

Expr resizedCrop(Expr x, const Box &box, int64_t height, int64_t width) {
  Shape shape = resized(x, height, width);
  auto source = [&](Expr place, Expr start, Expr extent, int64_t from, int64_t to) {
    Expr along = (toFloat(place) + 0.5) / to * over(shape, extent);
    Expr at = (along + over(shape, start)) * from - 0.5;
    return clamp(at, at.scalar(0), at.scalar(from - 1));
  };
  auto [row, column] = gridOf(x, shape);
  row = source(row, box.top, box.height, heightOf(x), height);
  return sample(x, row, source(column, box.left, box.width, widthOf(x), width));
}

Expr rotate(Expr x, Expr degrees) {
  Expr cosine = over(x.shape(), map(CosPi, degrees / 180));
  Expr sine = over(x.shape(), map(SinPi, degrees / 180));
  double middleRow = (heightOf(x) - 1) / 2.0, middleColumn = (widthOf(x) - 1) / 2.0;
  auto [row, column] = gridOf(x, x.shape());
  Expr down = toFloat(row) - middleRow, right = toFloat(column) - middleColumn;
  row = right * sine + down * cosine + middleRow;
  return sample(x, row, right * cosine - down * sine + middleColumn);
}

Expr chooseBySample(Expr chosen, Expr changed, Expr x) {
  return where(over(x.shape(), chosen), changed, x);
}

Expr adjustBrightness(Expr x, Expr factor) { return toUnitRange(x * over(x.shape(), factor)); }

Expr adjustContrast(Graph &graph, Expr x, Expr factor) {
  return blend(over(x.shape(), mean(graph, toGrey(x), {1, 2, 3})), x, factor);
}

Expr adjustSaturation(Expr x, Expr factor) { return blend(toGrey(x), x, factor); }

// A hue counts sixths of a turn from red. A channel is brightest within one of its own hue, and
// darkest from two on.
Expr shiftHue(Expr x, Expr turns) {
  if (x.shape()[1] == 1)
    return x;
  Expr red = channel(x, 0), green = channel(x, 1), blue = channel(x, 2);
  Expr most = map(Max, {map(Max, {red, green}), blue});
  Expr chroma = most - map(Min, {map(Min, {red, green}), blue});
  Expr unit = select(chroma > 0, chroma, x.scalar(1));
  Expr hue = select(most == green, (blue - red) / unit + 2, (red - green) / unit + 4);
  hue = select(most == red, (green - blue) / unit, hue) + over(red.shape(), turns * 6);
  Expr away = hue - toFloat(positions(x.builder(), x.shape(), 1)) * 2;
  return most - chroma * toUnitRange(map(Abs, away - map(Round, away / 6) * 6) - 1);
}

} // namespace nnc::layers
