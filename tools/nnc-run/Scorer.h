// Runs `eval` over a split, for `nnc-run DIR eval` and during training.
#pragma once

#include "tools/nnc-run/ChunkedRun.h"
#include "tools/nnc-run/Report.h"

namespace nnc::runtime {

class Scorer {
public:
  /// As for a ChunkedRun.
  Scorer(Session &session, const Inputs &inputs, std::optional<uint32_t> batch)
      : session(session), eval(session, "eval", inputs, batch) {}

  Scores score(const std::function<void()> &beforeChunk = [] {});

private:
  Session &session;
  ChunkedRun eval;
};

/// The loss and the metrics.
Tensors scoresOf(const Session &session);
/// The first that the model has of "test", "validation" and "train".
std::string splitToScore(const Session &session);

} // namespace nnc::runtime
