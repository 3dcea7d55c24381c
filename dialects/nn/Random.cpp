#include "dialects/nn/Random.h"

namespace nnc::nn {
namespace {

// A bijection in which each bit of the input flips each bit of the output half of the time.
Expr avalanche(Expr x) {
  x = (x ^ (x >> 16)) * 0x85ebca6b;
  x = (x ^ (x >> 13)) * 0xc2b2ae35;
  return x ^ (x >> 16);
}

} // namespace

Expr hashBits(Expr key, Expr counter) {
  // The key enters twice, so that the streams of two keys are not shifted copies of each other.
  Expr inner = avalanche(key + 0x9e3779b9);
  Expr outer = avalanche(inner + 0x9e3779b9);
  return avalanche(avalanche(counter + inner) ^ outer);
}

Expr uniformFromBits(Expr bits) {
  return convert(bits >> 8, bits.builder().getF32Type()) * 0x1p-24;
}

} // namespace nnc::nn
