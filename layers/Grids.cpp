#include "layers/Grids.h"

#include "layers/Elementwise.h"
#include "layers/Generators.h"
#include "layers/Views.h"

namespace nnc::layers {
namespace {

/// The hash's factor for each dimension.
constexpr uint32_t kPrimes[] = {1, 2654435761, 805459861, 3674653429};

Expr coordinate(Expr x, int64_t dimension) {
  return reshape(slice(x, x.rank() - 1, dimension, 1), x.shape().drop_back());
}

/// Blends the rows of a `table` of [groups..., rows, width] at the corners of a cell. Bit d of a
/// corner's number says whether it is the upper one in dimension d.
Expr blendCorners(Expr table, ArrayRef<Expr> fractions, function_ref<Expr(unsigned)> rowOf) {
  Expr sum;
  for (unsigned corner = 0; corner < 1U << fractions.size(); ++corner) {
    Expr weight;
    for (auto [d, fraction] : llvm::enumerate(fractions)) {
      Expr factor = corner >> d & 1 ? fraction : 1 - fraction;
      weight = weight ? weight * factor : factor;
    }
    Expr row = gather(table, rowOf(corner), table.rank() - 2);
    Expr term = row * repeatLast(weight, table.shape().back());
    sum = sum ? sum + term : term;
  }
  return sum;
}

/// Each list has one element for each level of a hash grid.
struct Levels {
  std::vector<int32_t> rows, firstRows, hashed;
  /// For each dimension, what a coordinate is multiplied by, and a cell's position: a prime or a
  /// stride.
  std::vector<std::vector<float>> scales;
  std::vector<std::vector<int32_t>> factors;
  int64_t totalRows = 0;
};

float scaleOf(const HashGridOptions &options, int64_t level, int64_t dimension) {
  if (options.scales.empty())
    return float(options.base * std::pow(options.scale, level) - 1);
  int64_t perLevel = std::ssize(options.scales) / options.levels;
  return options.scales[level * perLevel + dimension % perLevel];
}

Levels layOutLevels(int64_t dimensions, const HashGridOptions &options) {
  constexpr int64_t kRowAlignment = 8;
  auto mostRows =
      int64_t(options.tile ? std::pow(*options.tile, dimensions) : std::exp2(options.log2Size));
  Levels levels;
  levels.scales.resize(dimensions);
  levels.factors.resize(dimensions);
  for (int64_t level : llvm::seq(options.levels)) {
    SmallVector<uint32_t> strides{1};
    double cells = 1;
    for (auto [d, scales] : llvm::enumerate(levels.scales)) {
      double resolution = std::ceil(scales.emplace_back(scaleOf(options, level, int64_t(d)))) + 1.0;
      strides.push_back(strides.back() * uint32_t(resolution));
      cells *= resolution;
    }
    bool isFull = cells > double(mostRows), hashed = isFull && !options.tile;
    int64_t rows = isFull ? mostRows : std::min(roundUp(int64_t(cells), kRowAlignment), mostRows);
    for (auto [d, factors] : llvm::enumerate(levels.factors))
      factors.push_back(int32_t(hashed ? kPrimes[d] : strides[d]));
    levels.hashed.push_back(hashed);
    levels.rows.push_back(int32_t(rows));
    levels.firstRows.push_back(int32_t(std::exchange(levels.totalRows, levels.totalRows + rows)));
  }
  return levels;
}

} // namespace

Check checkTexture(Expr texture, Expr uv) {
  constexpr StringLiteral kSizes[] = {"width", "height, width", "depth, height, width"};
  int64_t dimensions = uv.shape().back(), leading = texture.rank() - dimensions - 1;
  if (dimensions > std::ssize(kSizes))
    return Problem("uv", "'uv' has 1, 2 or 3 elements on its last axis, but this has shape {}",
                   describe(uv.shape()));
  if (leading < 0 || llvm::any_of(texture.shape().drop_front(leading), nn::followsBatch) ||
      nn::isDynamic(texture.shape().back()))
    return Problem("texture",
                   "for a 'uv' of shape {}, a texture has the shape [{}, channels], after any "
                   "leading axes, but this has shape {}",
                   describe(uv.shape()), kSizes[dimensions - 1], describe(texture.shape()));
  if (uv.shape().drop_back().take_front(leading) != texture.shape().take_front(leading))
    return Problem("uv",
                   "'uv' must start with the axes {} that the texture of shape {} has before its "
                   "{} and channels, but this has shape {}",
                   describe(texture.shape().take_front(leading)), describe(texture.shape()),
                   kSizes[dimensions - 1], describe(uv.shape()));
  return {};
}

Expr sampleTexture(Expr texture, Expr uv, bool wrap) {
  ImplicitLocOpBuilder &builder = uv.builder();
  int64_t dimensions = uv.shape().back();
  ArrayRef<int64_t> sizes = texture.shape().drop_back().take_back(dimensions);
  // The first coordinate runs along the last of these.
  auto sizeAlong = [&](int64_t d) { return nn::Size(sizes[dimensions - 1 - d]); };
  SmallVector<Expr> fractions;
  SmallVector<std::array<Expr, 2>> texels;
  for (int64_t d : llvm::seq(dimensions)) {
    Expr size = toFloat(sizeOf(builder, sizeAlong(d)));
    Expr position = coordinate(uv, d) * size - 0.5, cell = map(MapKind::Floor, detach(position));
    auto texel = [&](Expr at) {
      return toInteger(wrap ? map(MapKind::Mod, {at, size}) : clamp(at, at.scalar(0), size - 1));
    };
    fractions.push_back(position - cell);
    texels.push_back({texel(cell), texel(cell + 1)});
  }
  Shape table(texture.shape().drop_back(dimensions + 1));
  table.append({nn::Size::productOf(sizes).dim(), texture.shape().back()});
  return blendCorners(reshape(texture, table), fractions, [&](unsigned corner) {
    Expr row;
    for (int64_t d : llvm::reverse(llvm::seq(dimensions))) {
      Expr texel = texels[d][corner >> d & 1];
      row = row ? row * sizeOf(builder, sizeAlong(d)) + texel : texel;
    }
    return row;
  });
}

Check checkHashGridCoordinates(Expr x) {
  if (x.shape().back() > std::ssize(kPrimes))
    return Problem("x",
                   "a hash grid has 1 to 4 coordinates on its last axis, but this has shape {}",
                   describe(x.shape()));
  return {};
}

Check checkHashGrid(int64_t dimensions, const HashGridOptions &options) {
  if (options.tile &&
      std::pow(*options.tile, dimensions) > std::exp2(HashGridOptions::kMaxLog2Size))
    return Problem("tile", "a tile has at most 2^{} cells", HashGridOptions::kMaxLog2Size);
  for (int64_t level : llvm::seq(options.levels))
    if (scaleOf(options, level, 0) > 0x1p30)
      return Problem("",
                     "level {} of this grid would have more than 2^30 cells a side; lower "
                     "'levels' or 'scale'",
                     level);
  return {};
}

int64_t hashGridRows(int64_t dimensions, const HashGridOptions &options) {
  return layOutLevels(dimensions, options).totalRows;
}

// The levels are an axis, so the code does not grow with their number.
Expr hashGrid(Expr table, Expr x, const HashGridOptions &options) {
  int64_t dimensions = x.shape().back();
  Levels levels = layOutLevels(dimensions, options);
  auto byLevel = [&](const auto &values) {
    return constant(x.builder(), options.levels, ArrayRef(values));
  };

  SmallVector<Expr> fractions;
  SmallVector<std::array<Expr, 2>> terms;
  for (int64_t d : llvm::seq(dimensions)) {
    Expr position = repeatLast(coordinate(x, d), options.levels) * byLevel(levels.scales[d]) + 0.5;
    Expr cell = map(MapKind::Floor, detach(position)), factor = byLevel(levels.factors[d]);
    Expr lower = toInteger(cell) * factor;
    Expr t = position - cell;
    fractions.push_back(options.interpolation == Interpolation::Smoothstep ? t * t * (3 - 2 * t)
                                                                           : t);
    terms.push_back({lower, lower + factor});
  }
  auto rowOf = [&](unsigned corner) {
    Expr sum = terms[0][corner & 1], hash = sum;
    for (int64_t d : llvm::seq<int64_t>(1, dimensions)) {
      sum = sum + terms[d][corner >> d & 1];
      hash = hash ^ terms[d][corner >> d & 1];
    }
    Expr row = select(byLevel(levels.hashed) != 0, hash, sum);
    return map(MapKind::UnsignedRem, {row, byLevel(levels.rows)}) + byLevel(levels.firstRows);
  };
  Expr blend = options.interpolation == Interpolation::Nearest
                   ? gather(table, rowOf(0))
                   : blendCorners(table, fractions, rowOf);
  Shape shape(x.shape());
  shape.back() = options.levels * table.shape().back();
  return reshape(blend, shape);
}

} // namespace nnc::layers
