// Tables that are interpolated at coordinates from 0 to 1, which stand on a static last axis.
// Gradients reach both the table and the coordinates. docs/functions.md has the formulas.
#pragma once

#include "layers/Shapes.h"

namespace nnc::layers {

[[nodiscard]] Check checkTexture(Expr texture, Expr uv);
/// Linear samples of [leading axes, 1 to 3 spatial axes, channels] at [leading axes, ..., spatial
/// axes], as a GPU's sampler takes them. The first coordinate is for the last spatial axis. Beyond
/// the edge the texture is clamped, or with `wrap` repeated.
Expr sampleTexture(Expr texture, Expr uv, bool wrap);

enum class Interpolation : uint8_t { Linear, Smoothstep, Nearest };

/// The multiresolution hash encoding.
struct HashGridOptions {
  static constexpr int64_t kMaxLevels = 128, kMaxLog2Size = 28;

  int64_t levels = 16;
  /// A level has at most 2^log2Size rows.
  int64_t log2Size = 19;
  /// Level l has about base * scale^l cells a side. Neither is below 1.
  double base = 16, scale = 2;
  /// In place of those two: by level, one factor of the coordinates, or one for each of them.
  std::vector<float> scales;
  Interpolation interpolation = Interpolation::Linear;
  /// If set, nothing is hashed, and a level wraps round after tile^dimensions rows.
  std::optional<int64_t> tile;
};

[[nodiscard]] Check checkHashGridCoordinates(Expr x);
[[nodiscard]] Check checkHashGrid(int64_t dimensions, const HashGridOptions &options);
/// The rows of the table, for coordinates of so many dimensions.
int64_t hashGridRows(int64_t dimensions, const HashGridOptions &options);
/// `table` is [rows, features], and the result is [..., levels * features].
Expr hashGrid(Expr table, Expr x, const HashGridOptions &options);

} // namespace nnc::layers
