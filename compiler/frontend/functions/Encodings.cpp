// Encodings of coordinates, by tiny-cuda-nn's conventions.
#include "compiler/frontend/functions/Formulas.h"
#include "compiler/frontend/functions/Functions.h"

namespace nnc::frontend {
namespace {

constexpr int64_t kMaxOctaves = 64;
constexpr int64_t kMaxDegree = 8;

Expr mergeFrom(Expr x, int64_t axis) {
  Shape shape(x.shape().take_front(axis));
  shape.push_back(staticElements(x.shape().drop_front(axis)));
  return reshape(x, shape);
}

// Exact, since it writes the exponent's bits.
Expr powerOfTwo(Expr exponent) {
  return convert((exponent + 127) << 23, exponent.builder().getF32Type(), MapKind::Bitcast);
}

// One sine serves both columns, since a cosine is a sine a quarter turn later. Whole turns are
// dropped first, which is exact, so that adding the quarter loses nothing at high octaves.
Term buildFrequency(Call &call) {
  Expr x = call.floats("x");
  int64_t coordinates = call.staticSize(x, -1), octaveAxis = x.rank() - 1;
  int64_t octaves = call.count("octaves", kMaxOctaves);
  Shape shape(x.shape().drop_back()), axes = axesOf(x);
  shape.append({octaves, coordinates, 2});
  ++axes.back();

  Expr turnsPerUnit = powerOfTwo(nn::iota(x.builder(), octaves) - 1);
  Expr turns = broadcast(x, shape, axes) * broadcast(turnsPerUnit, shape, octaveAxis);
  Expr fraction = turns - map(MapKind::Round, detach(turns));
  Expr phase = 0.5 * toFloat(nn::iota(x.builder(), 2));
  return mergeFrom(map(MapKind::SinPi, 2 * fraction + phase), octaveAxis);
}

// The integral of the quartic kernel up to `u`, which is measured in bins.
Expr quarticIntegral(Expr u) {
  u = clamp(u, u.scalar(-1), u.scalar(1));
  Expr square = u * u;
  return 15.0 / 16 * u * (1 + square * (square * (1.0 / 5) - 2.0 / 3)) + 0.5;
}

Term buildOneBlob(Call &call) {
  Expr x = call.floats("x");
  call.staticSize(x, -1);
  int64_t bins = call.count("bins");
  auto period = double(bins);
  auto wrapped = [&](Expr u) {
    return quarticIntegral(u - period) + quarticIntegral(u) + quarticIntegral(u + period);
  };
  Expr leftEdge = toFloat(nn::iota(x.builder(), bins)) - repeatLast(x * period, bins);
  return mergeFrom(wrapped(leftEdge + 1) - wrapped(leftEdge), x.rank() - 1);
}

double harmonicScale(int64_t l, int64_t m) {
  double square = double(2 * l + 1) / (4 * llvm::numbers::pi) * (m == 0 ? 1 : 2);
  for (int64_t factor = l - m + 1; factor <= l + m; ++factor)
    square /= double(factor);
  return std::sqrt(square);
}

// Each harmonic is a part of (x + iy)^m times an associated Legendre polynomial of z, from which
// that power has taken the factor sin^m.
Term buildSphericalHarmonics(Call &call) {
  Expr direction = call.floats("direction");
  if (call.staticSize(direction, -1) != 3)
    throw ModelError(call.term("direction").place,
                     "a direction has 3 elements on its last axis, but this has shape {}",
                     describe(direction.shape()));
  int64_t degree = call.count("degree", kMaxDegree), last = direction.rank() - 1;
  Expr x = slice(direction, last, 0, 1), y = slice(direction, last, 1, 1);
  Expr z = slice(direction, last, 2, 1);

  SmallVector<Expr> harmonics(degree * degree);
  Expr real = expand(x.scalar(1), x.shape()), imaginary;
  double diagonal = 1;
  for (int64_t m = 0; m < degree; ++m) {
    Expr legendre = z.scalar(diagonal), lower = z.scalar(0);
    for (int64_t l = m; l < degree; ++l) {
      Expr scaled = legendre * harmonicScale(l, m);
      harmonics[l * (l + 1) + m] = scaled * real;
      if (m > 0)
        harmonics[l * (l + 1) - m] = scaled * imaginary;
      auto divisor = double(l - m + 1);
      Expr higher = double(2 * l + 1) / divisor * legendre * z - double(l + m) / divisor * lower;
      lower = std::exchange(legendre, higher);
    }
    diagonal *= -double(2 * m + 1);
    std::tie(real, imaginary) =
        m == 0 ? std::pair(x, y) : std::pair(real * x - imaginary * y, real * y + imaginary * x);
  }
  return nn::concat(harmonics, last);
}

constexpr StringLiteral kNotes = R"(
An encoding replaces the last axis, which holds `D` coordinates. See also `hash_grid`.

`frequency` gives `2 * D * octaves` values, for up to 64 octaves.

`one_blob` gives `D * bins` values, coordinate by coordinate. Bin `k` is
`W((k + 1) / bins - x) - W(k / bins - x)`, where `W(t) = C(t - 1) + C(t) + C(t + 1)`. With `u = t * bins`,
`C(t)` is `clamp(15 / 16 * u * (1 - 2 / 3 * u ** 2 + u ** 4 / 5) + 1 / 2, 0, 1)`.

`spherical_harmonics` takes a `degree` up to 8. The harmonics are orthonormal, have the
Condon-Shortley sign, and are ordered by `l` and then by `m` from `-l` to `l`. They begin 0.28209479,
`-0.48860251 * y`, `0.48860251 * z`, `-0.48860251 * x`. Unlike tiny-cuda-nn's, the function takes the
direction itself, and not one mapped to the range from 0 to 1. Off the unit sphere its value is unspecified.
)";

} // namespace

FunctionGroup encodingFunctions() {
  return {"encodings",
          {
              {"frequency(x, octaves)",
               "`sin(2 ** s * pi * x)`, then the cosine, for each octave `s` from 0 and within it "
               "each coordinate",
               buildFrequency},
              {"one_blob(x, bins)",
               "A smooth one-hot code of each coordinate, which wraps around from 1 to 0",
               buildOneBlob},
              {"spherical_harmonics(direction, degree)",
               "The first `degree ** 2` real spherical harmonics of a unit vector",
               buildSphericalHarmonics},
          },
          kNotes};
}

} // namespace nnc::frontend
