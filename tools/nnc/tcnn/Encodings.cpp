// tiny-cuda-nn's encodings. Each becomes nnc's own, and says where its columns went.
#include "layers/Grids.h"
#include "tools/nnc/tcnn/Config.h"

#include <numeric>

namespace nnc::cli::tcnn {
namespace {

using llvm::formatv;

constexpr int64_t kMostColumns = 1 << 16;

/// In the same order, and padded at the end.
Encoded plain(std::string expression, int64_t width) {
  Encoded encoded{.expression = std::move(expression), .width = width, .paddingAt = width};
  for (int64_t column : llvm::seq(width))
    encoded.columns.push_back({column});
  return encoded;
}

Encoded identity(Section &encoding, std::string x, int64_t dimensions) {
  if (double scale = encoding.number("scale", 1, -1e30); scale != 1)
    x += " * " + spell(float(scale));
  if (double offset = encoding.number("offset", 0, -1e30); offset != 0)
    x += " + " + spell(float(offset));
  return plain(x, dimensions);
}

// There the octaves of a coordinate are neighbours, and here the coordinates of an octave.
Encoded frequency(const std::string &x, int64_t dimensions, int64_t octaves) {
  Encoded encoded = plain(formatv("frequency({0}, {1})", x, octaves), 2 * dimensions * octaves);
  for (auto [position, column] : llvm::enumerate(encoded.columns)) {
    int64_t pair = int64_t(position) / 2;
    column.source = 2 * (pair % octaves * dimensions + pair / octaves) + int64_t(position) % 2;
  }
  return encoded;
}

Encoded triangleWave(const std::string &x, int64_t dimensions, int64_t octaves,
                     Translation &model) {
  std::string block =
      "triangle_wave: {args: [x, octaves], steps: ['n = arange(octaves)', "
      "'flatten(4 * abs(fract(x[..., None] * 2.0 ** (n - 1.0) + n / 4) - 0.5) - 1)']}";
  if (!llvm::is_contained(model.blocks, block))
    model.blocks.push_back(block);
  return plain(formatv("triangle_wave({0}, {1})", x, octaves), dimensions * octaves);
}

Encoded oneBlob(const std::string &x, int64_t dimensions, int64_t bins) {
  return plain(formatv("one_blob({0}, {1})", x, bins), dimensions * bins);
}

Encoded harmonics(Section &encoding, const std::string &x, int64_t dimensions) {
  if (dimensions != 3)
    encoding.refuse("otype", "encodes 3 dimensions, not " + Twine(dimensions));
  int64_t degree = encoding.whole("degree", 4, 1, 8);
  Encoded encoded =
      plain(formatv("spherical_harmonics({0} * 2 - 1, {1})", x, degree), degree * degree);
  encoded.paddingAt = 0;
  return encoded;
}

Encoded grid(Section &encoding, StringRef kind, const std::string &x, int64_t dimensions,
             Translation &model) {
  using layers::HashGridOptions;
  if (dimensions > 4)
    encoding.refuse("otype", "encodes at most 4 dimensions, not " + Twine(dimensions));
  std::string type = encoding.word("type", kind.empty() ? "hash" : kind.str());
  std::string interpolation = encoding.word("interpolation", "linear");
  if (!llvm::is_contained({"hash", "dense", "tiled"}, type))
    encoding.refuse("type", "is none of Hash, Dense and Tiled");
  if (!llvm::is_contained({"linear", "smoothstep", "nearest"}, interpolation))
    encoding.refuse("interpolation", "is none of Linear, Smoothstep and Nearest");
  if (encoding.word("hash", "coherentprime") != "coherentprime" && type == "hash")
    encoding.refuse("hash", "has no equivalent; nnc's is CoherentPrime");
  if (encoding.flag("fixed_point_pos", false))
    encoding.refuse("fixed_point_pos", "has no equivalent");
  if (encoding.flag("stochastic_interpolation", false))
    encoding.remark("stochastic_interpolation", "has no equivalent; gradients reach all corners");

  HashGridOptions options;
  int64_t features = encoding.whole("n_features_per_level", 2, 1, 8);
  options.levels = encoding.whole("n_levels", 16, 1, HashGridOptions::kMaxLevels);
  for (const char *key : {"n_grid_features", "n_features"})
    options.levels = encoding.whole(key, options.levels * features, features,
                                    features * HashGridOptions::kMaxLevels) /
                     features;
  options.log2Size = encoding.whole("log2_hashmap_size", 19, 1, HashGridOptions::kMaxLog2Size);
  int64_t base = encoding.whole("base_resolution", 16, 1, 1 << 20);
  float usual = type == "dense" && options.levels > 1
                    ? std::exp(std::log(256 / float(base)) / float(options.levels - 1))
                    : 2;
  auto growth = float(encoding.number("per_level_scale", usual, 1));

  // All in f32, as there. The last bit decides some levels' sizes.
  bool isAsUsual = true;
  for (int64_t level : llvm::seq(options.levels)) {
    float power = std::exp2(float(level) * std::log2(growth)) * float(base);
    options.scales.push_back(power - 1);
    isAsUsual &= power - 1 == float(double(base) * std::pow(std::stod(spell(growth)), level) - 1);
  }
  if (type == "tiled")
    options.tile = base;
  if (type == "dense")
    options.log2Size = HashGridOptions::kMaxLog2Size;
  if (layers::Check problem = layers::checkHashGrid(dimensions, options))
    encoding.refuse("", "is too large: " + problem->message);
  if (type == "dense" &&
      std::pow(std::ceil(options.scales.back()) + 1, dimensions) > std::exp2(options.log2Size))
    encoding.refuse("", "has a dense level of more than 2^28 cells");

  std::string name =
      model.tables.empty() ? "grid" : formatv("grid{0}", model.tables.size() + 1).str();
  std::string step = formatv("{0} = hash_grid({1}, features={2}, ", name, x, features);
  step += options.tile ? formatv("tile={0}, ", base).str()
                       : formatv("log2_size={0}, ", options.log2Size).str();
  if (interpolation != "linear")
    step += "interpolation=" + interpolation + ", ";
  step +=
      isAsUsual
          ? formatv("levels={0}, base={1}, scale={2})", options.levels, base, spell(growth)).str()
          : "scales=[" + llvm::join(llvm::map_range(options.scales, spell), ", ") + "])";
  model.steps.push_back(step);
  model.tables.push_back({name + ".weight", {layers::hashGridRows(dimensions, options), features}});
  Encoded encoded = plain(name, options.levels * features);
  encoded.alignment = features;
  encoded.padding = 0;
  return encoded;
}

Encoded concatenated(std::vector<Encoded> parts) {
  Encoded whole;
  std::vector<std::string> values;
  for (auto [position, part] : llvm::enumerate(parts)) {
    int64_t start = std::ssize(whole.columns);
    if (position + 1 < parts.size())
      part.padTo(roundUp(start + std::ssize(part.columns), parts[position + 1].alignment) - start);
    for (Column column : part.columns)
      whole.columns.push_back(column.source ? Column{*column.source + whole.width} : column);
    whole.alignment = std::lcm(whole.alignment, part.alignment);
    whole.paddingAt = start + part.paddingAt;
    whole.padding = part.padding;
    whole.width += part.width;
    if (part.width > 0)
      values.push_back(part.expression);
  }
  whole.expression =
      values.size() == 1 ? values.front() : "concat([" + llvm::join(values, ", ") + "])";
  return whole;
}

Encoded combined(Section &encoding, std::vector<Encoded> parts, bool isSum) {
  Encoded whole = parts.front();
  whole.expression = "(" + whole.expression + ")";
  auto combine = [&](double &a, double b) { a = isSum ? a + b : a * b; };
  for (const Encoded &part : llvm::drop_begin(parts)) {
    if (!std::ranges::equal(part.columns, whole.columns, {}, &Column::source, &Column::source) ||
        part.paddingAt != whole.paddingAt)
      encoding.refuse("reduction", "needs encodings of one width, whose columns are ordered alike");
    whole.expression += (isSum ? " + (" : " * (") + part.expression + ")";
    whole.alignment = std::lcm(whole.alignment, part.alignment);
    combine(whole.padding, part.padding);
    for (auto [column, other] : llvm::zip_equal(whole.columns, part.columns))
      combine(column.padding, other.padding);
  }
  return whole;
}

std::string columnsOfX(int64_t first, int64_t count, int64_t inputs) {
  return count == inputs ? "x" : formatv("x[:, {0}:{1}]", first, first + count).str();
}

Encoded composite(Section &encoding, int64_t first, int64_t dimensions, int64_t inputs,
                  Translation &model) {
  int64_t rest = dimensions, next = 0, columns = 0;
  std::vector<Encoded> parts;
  encoding.each("nested", [&](Section &nested) {
    rest -= nested.whole("n_dims_to_encode", 0, 0, dimensions);
    nested.ignoreRest();
  });
  encoding.each("nested", [&](Section &nested) {
    next = nested.whole("dims_to_encode_begin", next, 0, dimensions);
    int64_t count = nested.has("n_dims_to_encode")
                        ? nested.whole("n_dims_to_encode", {}, 0, dimensions)
                        : std::exchange(rest, -1);
    if (count < 0 || next + count > dimensions)
      nested.refuse("", "takes more than the " + Twine(dimensions) + " dimensions that there are");
    if (count == 0)
      return nested.ignoreRest();
    parts.push_back(
        translateEncoding(nested, first + std::exchange(next, next + count), count, inputs, model));
    columns += std::ssize(parts.back().columns);
    if (columns > kMostColumns)
      encoding.refuse("", "has more than " + Twine(kMostColumns) + " columns");
  });
  std::string reduction = encoding.word("reduction", "concatenation");
  if (!llvm::is_contained({"concatenation", "sum", "product"}, reduction))
    encoding.refuse("reduction", "is none of Concatenation, Sum and Product");
  return reduction == "concatenation" || parts.empty()
             ? concatenated(parts)
             : combined(encoding, parts, reduction == "sum");
}

/// The radiance cache's: a position, five dimensions of appearance, and the rest as it is.
Encoded radianceCache(Section &encoding, int64_t first, int64_t dimensions, int64_t inputs,
                      Translation &model) {
  if (dimensions < 8)
    encoding.refuse("otype", "encodes at least 8 dimensions, not " + Twine(dimensions));
  return concatenated(
      {triangleWave(columnsOfX(first, 3, inputs), 3, encoding.whole("n_frequencies", 12, 1, 24),
                    model),
       oneBlob(columnsOfX(first + 3, 5, inputs), 5, encoding.whole("n_bins", 4, 1, 256)),
       plain(columnsOfX(first + 8, dimensions - 8, inputs), dimensions - 8)});
}

} // namespace

void Encoded::padTo(int64_t count) {
  columns.insert(columns.begin() + paddingAt, count - std::ssize(columns), {.padding = padding});
}

Encoded translateEncoding(Section &encoding, int64_t first, int64_t dimensions, int64_t inputs,
                          Translation &model, const std::string &usualType) {
  std::string x = columnsOfX(first, dimensions, inputs), type = encoding.word("otype", usualType);
  if (type == "identity")
    return identity(encoding, x, dimensions);
  if (type == "empty")
    return plain("", 0);
  if (type == "frequency")
    return frequency(x, dimensions, encoding.whole("n_frequencies", 12, 1, 64));
  if (type == "trianglewave")
    return triangleWave(x, dimensions, encoding.whole("n_frequencies", 12, 1, 24), model);
  if (type == "oneblob")
    return oneBlob(x, dimensions, encoding.whole("n_bins", 16, 1, 256));
  if (type == "sphericalharmonics")
    return harmonics(encoding, x, dimensions);
  if (type == "composite")
    return composite(encoding, first, dimensions, inputs, model);
  if (type == "nrc" || type == "oneblobfrequency")
    return radianceCache(encoding, first, dimensions, inputs, model);
  if (llvm::is_contained({"grid", "hashgrid", "densegrid", "tiledgrid"}, type))
    return grid(encoding, StringRef(type).drop_back(4), x, dimensions, model);
  encoding.refuse("otype", "has no equivalent");
}

} // namespace nnc::cli::tcnn
