#include "layers/Encodings.h"
#include "compiler/frontend/functions/Functions.h"

namespace nnc::frontend {
namespace {

Expr readCoordinates(Call &call, StringRef name) {
  Expr x = call.floats(name);
  call.staticSize(x, -1);
  return x;
}

Term buildFrequency(Call &call) {
  Expr x = readCoordinates(call, "x");
  return layers::frequencyEncoding(x, call.count("octaves", layers::kMaxOctaves));
}

Term buildOneBlob(Call &call) {
  Expr x = readCoordinates(call, "x");
  return layers::oneBlobEncoding(x, call.count("bins"));
}

Term buildSphericalHarmonics(Call &call) {
  Expr direction = readCoordinates(call, "direction");
  call.require(layers::checkSphericalHarmonics(direction));
  return layers::sphericalHarmonics(direction, call.count("degree", layers::kMaxHarmonicDegree));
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
