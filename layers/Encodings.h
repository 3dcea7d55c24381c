// Encodings of coordinates, by tiny-cuda-nn's conventions. Each replaces the last axis, which is
// static and holds D coordinates. docs/functions.md has the formulas.
#pragma once

#include "layers/Shapes.h"

namespace nnc::layers {

constexpr int64_t kMaxOctaves = 64;
/// 2 * D * octaves values: sin(2^s pi x) and its cosine, by octave s and within it by coordinate.
Expr frequencyEncoding(Expr x, int64_t octaves);

/// D * bins values: a smooth one-hot code of each coordinate, which wraps around from 1 to 0.
Expr oneBlobEncoding(Expr x, int64_t bins);

constexpr int64_t kMaxHarmonicDegree = 8;
[[nodiscard]] Check checkSphericalHarmonics(Expr direction);
/// The first degree^2 real spherical harmonics of a unit vector.
Expr sphericalHarmonics(Expr direction, int64_t degree);

} // namespace nnc::layers
