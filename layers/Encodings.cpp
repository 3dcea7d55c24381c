#include "layers/Encodings.h"

#include "layers/Elementwise.h"
#include "layers/Views.h"

namespace nnc::layers {
namespace {

// Exact, since it writes the exponent's bits.
Expr powerOfTwo(Expr exponent) {
  return convert((exponent + 127) << 23, exponent.builder().getF32Type(), MapKind::Bitcast);
}

// The integral of the quartic kernel up to `u`, which is measured in bins.
Expr quarticIntegral(Expr u) {
  Expr low = u.scalar(-1), high = u.scalar(1);
  u = clamp(u, low, high);
  Expr square = u * u;
  return 15.0 / 16 * u * (1 + square * (square * (1.0 / 5) - 2.0 / 3)) + 0.5;
}

double harmonicScale(int64_t l, int64_t m) {
  double square = double(2 * l + 1) / (4 * llvm::numbers::pi) * (m == 0 ? 1 : 2);
  for (int64_t factor = l - m + 1; factor <= l + m; ++factor)
    square /= double(factor);
  return std::sqrt(square);
}

} // namespace

// One sine op serves both columns, since a cosine is a sine a quarter turn later. Whole turns are
// dropped first, which is exact, so that adding the quarter loses nothing at high octaves.
Expr frequencyEncoding(Expr x, int64_t octaves) {
  int64_t coordinates = x.shape().back(), octaveAxis = x.rank() - 1;
  Shape shape(x.shape().drop_back()), axes = axesOf(x);
  shape.append({octaves, coordinates, 2});
  ++axes.back();

  Expr turnsPerUnit = powerOfTwo(nn::iota(x.builder(), octaves) - 1);
  Expr turns = broadcast(x, shape, axes) * broadcast(turnsPerUnit, shape, octaveAxis);
  Expr fraction = turns - map(MapKind::Round, detach(turns));
  Expr phase = 0.5 * toFloat(nn::iota(x.builder(), 2));
  return flatten(map(MapKind::SinPi, 2 * fraction + phase), octaveAxis);
}

Expr oneBlobEncoding(Expr x, int64_t bins) {
  auto period = double(bins);
  auto wrapped = [&](Expr u) {
    return quarticIntegral(u - period) + quarticIntegral(u) + quarticIntegral(u + period);
  };
  Expr leftEdge = toFloat(nn::iota(x.builder(), bins)) - repeatLast(x * period, bins);
  return flatten(wrapped(leftEdge + 1) - wrapped(leftEdge), x.rank() - 1);
}

Check checkSphericalHarmonics(Expr direction) {
  if (direction.shape().back() != 3)
    return Problem("direction",
                   "a direction has 3 elements on its last axis, but this has shape {}",
                   describe(direction.shape()));
  return {};
}

// Harmonic (l, m) is the real or imaginary part of (x + iy)^m, times the associated Legendre
// function of z without its factor sin^m, which that power holds. Both come from recurrences.
Expr sphericalHarmonics(Expr direction, int64_t degree) {
  int64_t last = direction.rank() - 1;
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

} // namespace nnc::layers
