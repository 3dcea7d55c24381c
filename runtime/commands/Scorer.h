// Runs `eval` over a split, for `nnc-run DIR eval` and during training.
#pragma once

#include "runtime/commands/Inputs.h"
#include "runtime/commands/Report.h"

namespace nnc::runtime {

class Scorer {
public:
  /// The inputs may be those of another entry, if they have all that `eval` reads. Without
  /// `mostRows` they are one batch where memory allows, because a metric such as PSNR is not a mean
  /// over rows.
  Scorer(Session &session, const Inputs &inputs, std::optional<uint32_t> mostRows);

  /// Of the session's parameters as they are now. Nothing else may use its batch between calls.
  Scores score();
  /// Says so if the scores are only means over batches.
  void explain(const Scores &scores) const;

private:
  Scores scoreInBatches();
  void writeBatch(uint32_t first, uint32_t count);

  Session &session;
  const Inputs &inputs;
  const bool batchWasGiven;
  const uint32_t rows;
  uint32_t batch;
  bool isLoaded = false;
};

/// Null if there is none of that name.
const Array *findInput(const Inputs &inputs, std::string_view name);
/// The loss and the metrics.
Tensors scoresOf(const Session &session);
/// "test", or "train" where the model has no such split.
std::string splitToScore(const Session &session);

} // namespace nnc::runtime
