// The functions that read a table at computed positions.
#include "compiler/frontend/functions/Functions.h"
#include "layers/Grids.h"
#include "layers/Indexing.h"

namespace nnc::frontend {
namespace {

/// The layer's `weight`. An optimizer with `sparse: true` updates a learned one row by row.
Expr tableOf(Call &call, int64_t rows, int64_t width, const Initializer &initializer) {
  Expr table = call.weight({rows, width}, initializer);
  if (!call.has("weight"))
    call.trace().globalOf(table).setSparse(true);
  return table;
}

Term buildTake(Call &call) {
  Expr table = call.tensor("table");
  call.sampleSize(table, 0);
  return layers::take(table, call.indices("i"), 0);
}

Term buildGather(Call &call) {
  Expr x = call.tensor("x"), i = call.indices("i");
  int64_t axis = call.term("axis").axis(x.rank());
  call.sampleSize(x, axis);
  call.require(layers::checkGatherElements(x, i, axis));
  return layers::gatherElements(x, i, axis);
}

Term buildEmbedding(Call &call) {
  Expr computed = call.computedWeight({"count", "width"});
  Expr i = call.indices("i");
  int64_t count = computed && !call.has("count") ? computed.shape()[0] : call.count("count");
  int64_t width = computed && !call.has("width") ? computed.shape()[1] : call.count("width");
  return layers::embedding(tableOf(call, count, width, Initializer::normal(0, 1)), i);
}

Term buildGridSample(Call &call) {
  Expr texture = call.floats("texture"), uv = call.floats("uv");
  call.staticSize(uv, -1);
  call.require(layers::checkTexture(texture, uv));
  return layers::sampleTexture(texture, uv, call.boolean("wrap"));
}

void readScales(Call &call, int64_t dimensions, layers::HashGridOptions &options) {
  const Term &given = call.term("scales");
  const Term::List &levels = given.list("'scales'");
  if (levels.empty() || std::ssize(levels) > layers::HashGridOptions::kMaxLevels)
    throw ModelError(given.place, "'scales' lists 1 to {} levels",
                     layers::HashGridOptions::kMaxLevels);
  if (layers::HashGridOptions usual;
      options.base != usual.base || options.scale != usual.scale ||
      (options.levels != usual.levels && options.levels != std::ssize(levels)))
    throw ModelError(given.place, "'scales' takes the place of 'levels', 'base' and 'scale'");
  options.levels = std::ssize(levels);
  for (const Term &level : levels) {
    if (level.ifList() && std::ssize(*level.ifList()) != dimensions)
      throw ModelError(level.place, "a level has one scale, or one for each of the {} coordinates",
                       dimensions);
    for (int64_t d : llvm::seq(dimensions))
      options.scales.push_back(
          float((level.ifList() ? (*level.ifList())[d] : level).number("a scale", 0, 0x1p30)));
  }
}

Term buildHashGrid(Call &call) {
  Expr x = call.floats("x");
  int64_t dimensions = call.staticSize(x, -1), features = call.count("features");
  call.require(layers::checkHashGridCoordinates(x));
  layers::HashGridOptions options;
  options.log2Size = call.count("log2_size", layers::HashGridOptions::kMaxLog2Size);
  options.base = call.number("base", 1);
  options.scale = call.number("scale", 1);
  options.levels = call.count("levels", layers::HashGridOptions::kMaxLevels);
  if (call.has("scales"))
    readScales(call, dimensions, options);
  if (call.has("tile"))
    options.tile = call.count("tile");
  StringRef blend = call.choice("interpolation", {"linear", "smoothstep", "nearest"});
  if (blend != "linear")
    options.interpolation =
        blend == "nearest" ? layers::Interpolation::Nearest : layers::Interpolation::Smoothstep;
  call.require(layers::checkHashGrid(dimensions, options));
  Expr table = tableOf(call, layers::hashGridRows(dimensions, options), features,
                       Initializer::uniform(-1e-4, 1e-4));
  return layers::hashGrid(table, x, options);
}

constexpr StringLiteral kNotes = R"(
An index is i32 or u8. One that is negative or out of range reads zeros, and passes no gradient. In
`gather`, `i` has as many axes as `x`, and but for `axis` none is longer. The `weight` of `embedding`
is `[count, width]`, and starts as `normal(0, 1)`. In data for training or scoring, an index past the
end of an `embedding` is [an error](bundle.md#bounds).

`grid_sample` reads a texture as a GPU's sampler does, and not as PyTorch's function does. `uv` runs
from 0 to 1, and texel `j` has its centre at `(j + 0.5) / size`. Beyond the edge the texture is clamped,
or with `wrap` repeated. The result is `[..., channels]`, and has gradients for both arguments.

| `texture` | `uv` | its coordinates run along |
|---|---|---|
| `[width, channels]` | `[..., 1]` | the width |
| `[height, width, channels]` | `[..., 2]` | the width and height |
| `[depth, height, width, channels]` | `[..., 3]` | the width, height and depth |

Further leading axes hold a texture for each sample, and `uv` starts with the same axes:
`[batch, height, width, 3]` sampled at `[batch, height, width, 2]` is a warp. With channels moved last and
`uv = (grid + 1) / 2`, that is PyTorch's `grid_sample` with `padding_mode='border'`.

In `hash_grid`, `x` is `[..., D]`, from 0 to 1, with `D` from 1 to 4.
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

| keyword | changes |
|---|---|
| `scales` | lists each level's `s`, as a number or as one for each coordinate, in place of `levels`, `base` and `scale`. Powers of `resolution` then become products over the coordinates |
| `interpolation` | `smoothstep` blends by `t * t * (3 - 2 * t)` of each fraction `t`, and `nearest` takes the cell's first corner |
| `tile` | hashes nothing: `rows` is at most `tile ** D`, and a corner's row is always the sum |

tiny-cuda-nn computes `s` in f32, and so may give a level one cell more a side. [`nnc import`](porting.md) writes its `scales`.
)";

} // namespace

FunctionGroup tableFunctions() {
  return {
      "tables and hash grids",
      {
          {"take(table, i)",
           "The rows of `table` at `i`, which may have any shape; the same as `table[i]`",
           buildTake},
          {"gather(x, i, axis)",
           "In the shape of `i`, the elements of `x` at the positions `i` along an axis",
           buildGather},
          {"embedding(i, count, width, *, weight=None, init=None, share=None)",
           "The rows of a learned table at `i`", buildEmbedding},
          {"grid_sample(texture, uv, wrap=false)",
           "Linear samples of a texture or a volume, or of one for each sample", buildGridSample},
          {"hash_grid(x, levels=16, features=2, log2_size=19, base=16, scale=2, *, scales=None, "
           "interpolation=linear, tile=None, weight=None, init=None, share=None)",
           "Learned features, interpolated on hashed grids of many resolutions", buildHashGrid},
      },
      kNotes};
}

} // namespace nnc::frontend
