// Gives each feature a mean of 0 and a variance of 1, by statistics of the training data.
#pragma once

#include "layers/Graph.h"

namespace nnc::layers {

struct Standardization {
  /// `x` has the features along `axis`.
  Expr apply(Graph &graph) const;
  /// Writes the statistics of all rows so far, with those of `x`.
  void measure(Graph &graph) const;

  Expr x;
  int64_t axis;
  /// State. The variance is the population's, and the count that of each feature's values.
  nn::GlobalOp mean, variance, count;
};

} // namespace nnc::layers
