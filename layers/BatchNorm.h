// Batch normalization, as in PyTorch. `x` is [samples, channels, ...], and its channels are static.
#pragma once

#include "layers/Graph.h"

namespace nnc::layers {

/// Each has one element for each channel.
struct BatchNormParameters {
  Expr weight, bias, runningMean, runningVariance;
};

struct BatchNormOptions {
  double eps = 1e-5;
  /// How far one batch moves the running statistics.
  double momentum = 0.1;
};

/// The updates to running statistics that one graph's layers ask for.
class RunningStatistics {
public:
  struct Update {
    /// The result of the layer that asks.
    Value result;
    nn::GlobalOp statistic;
    Expr observed, momentum;
  };

  void add(const Update &update) { updates.push_back(update); }
  /// Writes the statistics' new values, for the layers that `results` are computed from.
  void write(Graph &graph, ValueRange results) const;

private:
  std::vector<Update> updates;
};

/// Normalizes by the running statistics.
Expr batchNormInference(Expr x, const BatchNormParameters &parameters, BatchNormOptions options);
/// Normalizes by the batch's own statistics, and adds them to `statistics`. The running ones must
/// come from `graph.read`.
Expr batchNormTraining(Graph &graph, Expr x, const BatchNormParameters &parameters,
                       BatchNormOptions options, RunningStatistics &statistics);

} // namespace nnc::layers
