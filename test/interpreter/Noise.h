// Monte Carlo arithmetic: wherever a device may round, the result is moved at random, and further
// than rounding would move it. Where the results of many such runs lie far apart, a device's may
// too: after cancellation, near a kink or a tie, or in a narrow type.
#pragma once

#include "dialects/nn/Ops.h"

namespace nnc::interpreter {

/// As with rounding, equal numbers move alike, so ties stay ties.
class Noise {
public:
  explicit Noise(uint64_t seed) : seed(seed) {}

  double evaluate(nn::MapOp map, ArrayRef<double> inputs) const;
  double sum(ArrayRef<double> terms) const;
  double cutToTf32(double x) const;

private:
  double moved(double x, double most) const;
  double narrowed(double x, const llvm::fltSemantics &type) const;

  uint64_t seed;
};

} // namespace nnc::interpreter
