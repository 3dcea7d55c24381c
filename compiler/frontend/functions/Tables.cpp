// The functions that read a table at computed places.
#include "compiler/frontend/Bounds.h"
#include "compiler/frontend/functions/Formulas.h"
#include "compiler/frontend/functions/Functions.h"

namespace nnc::frontend {
namespace {

/// The layer's `weight`, whose rows an optimizer with `sparse: true` updates one by one.
Expr learnedTable(Call &call, int64_t rows, int64_t width, const Initializer &initializer) {
  Expr table = call.parameter("weight", {rows, width}, initializer);
  StringRef symbol = table.value().getDefiningOp<nn::ReadOp>().getGlobal();
  call.trace().program.globals.lookup(symbol).setSparse(true);
  return table;
}

Expr coordinate(Expr x, int64_t number) {
  return reshape(slice(x, x.rank() - 1, number, 1), x.shape().drop_back());
}

/// Blends the rows of `table` at the corners of a cell. Bit d of a corner's number says whether it
/// is the upper one in dimension d.
Expr blendCorners(Expr table, ArrayRef<Expr> fractions, function_ref<Expr(unsigned)> rowOf) {
  Expr sum;
  for (unsigned corner = 0; corner < 1U << fractions.size(); ++corner) {
    Expr weight;
    for (auto [d, fraction] : llvm::enumerate(fractions)) {
      Expr factor = corner >> d & 1 ? fraction : 1 - fraction;
      weight = weight ? weight * factor : factor;
    }
    Expr term = gather(table, rowOf(corner)) * repeatLast(weight, table.shape().back());
    sum = sum ? sum + term : term;
  }
  return sum;
}

/// One element for each level of a hash grid.
struct Levels {
  std::vector<float> scales;
  std::vector<int32_t> rows, firstRows, hashed;
  /// What a cell's position is multiplied by, for each dimension.
  std::vector<std::vector<int32_t>> factors;
  int64_t totalRows = 0;
};

Levels layOutLevels(Call &call, int64_t dimensions) {
  constexpr int64_t kMaxLevels = 128, kMaxLog2Size = 28, kRowAlignment = 8;
  constexpr double kMaxScale = 0x1p30;
  constexpr uint32_t kPrimes[] = {1, 2654435761, 805459861, 3674653429};
  int64_t mostRows = int64_t{1} << call.count("log2_size", kMaxLog2Size);
  double base = call.number("base", 1), growth = call.number("scale", 1);

  Levels levels;
  levels.factors.resize(dimensions);
  for (int64_t level : llvm::seq(call.count("levels", kMaxLevels))) {
    auto scale = float(base * std::pow(growth, level) - 1);
    if (scale > kMaxScale)
      throw ModelError(call.place(),
                       "level {} of this grid would have more than 2^30 cells a side; lower "
                       "'levels' or 'scale'",
                       level);
    double resolution = std::ceil(double(scale)) + 1, cells = std::pow(resolution, dimensions);
    bool hashed = cells > double(mostRows);
    int64_t rows = hashed ? mostRows : std::min(roundUp(int64_t(cells), kRowAlignment), mostRows);
    for (auto [d, factors] : llvm::enumerate(levels.factors))
      factors.push_back(hashed ? int32_t(kPrimes[d]) : int32_t(std::pow(resolution, d)));
    levels.scales.push_back(scale);
    levels.hashed.push_back(hashed);
    levels.rows.push_back(int32_t(rows));
    levels.firstRows.push_back(int32_t(std::exchange(levels.totalRows, levels.totalRows + rows)));
  }
  return levels;
}

template <typename Element>
Expr listed(ImplicitLocOpBuilder &builder, const std::vector<Element> &values) {
  Type element = std::is_integral_v<Element> ? Type(builder.getI32Type()) : builder.getF32Type();
  auto type = RankedTensorType::get({std::ssize(values)}, element);
  return {builder,
          nn::ConstantOp::create(builder, type, DenseElementsAttr::get(type, ArrayRef(values)))};
}

Term buildTake(Call &call) {
  Expr table = call.tensor("table");
  call.staticSize(table, 0);
  return gather(table, call.indices("i"));
}

Term buildGather(Call &call) {
  Expr x = call.tensor("x"), i = call.indices("i");
  int64_t axis = call.term("axis").axis(x.rank());
  call.staticSize(x, axis);
  Shape order = nn::otherAxes(x.rank(), axis);
  auto fits = [&](int64_t other) {
    int64_t wanted = i.shape()[other], size = x.shape()[other];
    return wanted == size || (!hasBatch({wanted, size}) && wanted < size);
  };
  if (i.rank() != x.rank() || !llvm::all_of(order, fits))
    throw ModelError(call.place(),
                     "'i' has shape {} and 'x' has shape {}; 'i' needs as many axes, and but for "
                     "axis {} none may be longer",
                     describe(i.shape()), describe(x.shape()), axis);
  for (int64_t other : order)
    x = slice(x, other, 0, i.shape()[other]);
  order.push_back(axis);
  return permute(gather(permute(x, order), permute(i, order), x.rank() - 1), nn::inverted(order));
}

Term buildEmbedding(Call &call) {
  Expr i = call.indices("i");
  int64_t count = call.count("count"), width = call.count("width");
  Expr table = learnedTable(call, count, width, Initializer::normal(0, 1));
  return markBound(gather(table, i), Bounded::Index, count);
}

Term buildGridSample(Call &call) {
  Expr texture = call.floats("texture"), uv = call.floats("uv");
  if (texture.rank() != 3 || hasBatch(texture.shape()))
    throw ModelError(call.term("texture").place,
                     "a texture has the shape [height, width, channels], but this has shape {}",
                     describe(texture.shape()));
  if (call.staticSize(uv, -1) != 2)
    throw ModelError(call.term("uv").place,
                     "'uv' has 2 elements on its last axis, but this has shape {}",
                     describe(uv.shape()));

  int64_t height = texture.shape()[0], width = texture.shape()[1];
  SmallVector<Expr> fractions;
  SmallVector<std::array<Expr, 2>> texels;
  for (int64_t d : {0, 1}) {
    auto size = double(d == 0 ? width : height);
    Expr position = coordinate(uv, d) * size - 0.5, cell = map(MapKind::Floor, detach(position));
    auto texel = [&](Expr at) {
      return toInteger(call.boolean("wrap") ? map(MapKind::Mod, {at, at.scalar(size)})
                                            : clamp(at, at.scalar(0), at.scalar(size - 1)));
    };
    fractions.push_back(position - cell);
    texels.push_back({texel(cell), texel(cell + 1)});
  }
  return blendCorners(reshape(texture, {height * width, texture.shape()[2]}), fractions,
                      [&](unsigned corner) {
                        return texels[1][corner >> 1] * double(width) + texels[0][corner & 1];
                      });
}

// The levels are an axis, so the code does not grow with their number.
Term buildHashGrid(Call &call) {
  constexpr int64_t kMaxDimensions = 4;
  Expr x = call.floats("x");
  int64_t dimensions = call.staticSize(x, -1), features = call.count("features");
  if (dimensions > kMaxDimensions)
    throw ModelError(call.term("x").place,
                     "a hash grid has 1 to 4 coordinates on its last axis, but this has shape {}",
                     describe(x.shape()));
  Levels levels = layOutLevels(call, dimensions);
  Expr table = learnedTable(call, levels.totalRows, features, Initializer::uniform(-1e-4, 1e-4));

  ImplicitLocOpBuilder &builder = x.builder();
  int64_t count = std::ssize(levels.scales);
  SmallVector<Expr> fractions;
  SmallVector<std::array<Expr, 2>> terms;
  for (int64_t d : llvm::seq(dimensions)) {
    Expr position = repeatLast(coordinate(x, d), count) * listed(builder, levels.scales) + 0.5;
    Expr cell = map(MapKind::Floor, detach(position)), factor = listed(builder, levels.factors[d]);
    Expr lower = toInteger(cell) * factor;
    fractions.push_back(position - cell);
    terms.push_back({lower, lower + factor});
  }
  Expr blend = blendCorners(table, fractions, [&](unsigned corner) {
    Expr sum = terms[0][corner & 1], hash = sum;
    for (int64_t d : llvm::seq<int64_t>(1, dimensions)) {
      sum = sum + terms[d][corner >> d & 1];
      hash = hash ^ terms[d][corner >> d & 1];
    }
    Expr row = select(listed(builder, levels.hashed) != 0, hash, sum);
    return map(MapKind::UnsignedRem, {row, listed(builder, levels.rows)}) +
           listed(builder, levels.firstRows);
  });
  Shape shape(x.shape());
  shape.back() = count * features;
  return reshape(blend, shape);
}

constexpr StringLiteral kNotes = R"(
An index is i32 or u8. One that is negative or out of range reads zeros, and passes no gradient. In
`gather`, `i` has as many axes as `x`, and but for `axis` none is longer. The `weight` of `embedding`
is `[count, width]`, and starts as `normal(0, 1)`. In data for training or scoring, an index past the
end of an `embedding` is [an error](bundle.md#bounds).

`grid_sample` reads a texture as a GPU's sampler does, and not as PyTorch's function does. `texture`
is `[height, width, channels]`, and `uv` is `[..., 2]`, from 0 to 1, with u along the width. Texel `j`
has its centre at `(j + 0.5) / size`. Beyond the edge the texture is clamped, or with `wrap` repeated.
The result is `[..., channels]`, and has gradients for both arguments.

`hash_grid` follows tiny-cuda-nn's conventions. `x` is `[..., D]`, from 0 to 1, with `D` from 1 to 4.
The result is `[..., levels * features]`, level by level, and has gradients for `weight` and `x`. For
each level `l` from 0:

| what | is |
|---|---|
| `s` | `base * scale ** l - 1`, computed in f64 and rounded to f32; at most 2^30 |
| `resolution` | `ceil(s) + 1` |
| `rows` | `resolution ** D` rounded up to a multiple of 8, but at most `2 ** log2_size` |
| the cell | `floor(p)`, where `p = x * s + 0.5` |
| the level's features | the rows of the cell's `2 ** D` corners, blended linearly by `p - floor(p)` |
| the row of corner `c`, if `resolution ** D <= rows` | the sum of all `c[d] * resolution ** d`, modulo `rows` |
| its row otherwise | the xor of all `c[d] * prime[d]`, modulo `rows`; the primes are 1, 2654435761, 805459861 and 3674653429 |

Rows are computed in unsigned 32-bit arithmetic, so an `x` outside 0 to 1 stays inside the table.
`weight` is `[sum of rows, features]`, level after level, and starts as `uniform(-1e-4, 1e-4)`. There
are at most 128 levels, and `log2_size` is at most 28.
)";

} // namespace

FunctionGroup tableFunctions() {
  return {"tables and hash grids",
          {
              {"take(table, i)",
               "The rows of `table` at `i`, which may have any shape; the same as `table[i]`",
               buildTake},
              {"gather(x, i, axis)",
               "In the shape of `i`, the elements of `x` at the positions `i` along an axis",
               buildGather},
              {"embedding(i, count, width, *, init=None, share=None)",
               "The rows of a learned table at `i`", buildEmbedding},
              {"grid_sample(texture, uv, wrap=false)", "Bilinear samples of a texture",
               buildGridSample},
              {"hash_grid(x, levels=16, features=2, log2_size=19, base=16, scale=2, *, init=None, "
               "share=None)",
               "Learned features, interpolated on hashed grids of many resolutions", buildHashGrid},
          },
          kNotes};
}

} // namespace nnc::frontend
