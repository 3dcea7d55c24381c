// The file from which a run goes on. docs/training.md describes its format.
#pragma once

#include "tools/nnc-run/Weights.h"
#include "tools/nnc-run/training/Best.h"
#include "tools/nnc-run/training/History.h"
#include "tools/nnc-run/training/State.h"

namespace nnc::runtime {

/// What a checkpoint says of its run, beside the state.
struct RunFacts {
  Plan plan;
  uint32_t dataChecksum = 0;
  /// Set if the run has a validation split.
  std::optional<uint32_t> validationSeed;
  Origin origin;
};

struct Checkpoint {
  RunFacts facts;
  State state;
  History history;
  std::optional<Best> best;
};

void writeCheckpoint(const std::string &path, const RunFacts &facts, const State &state,
                     const History &history, const std::optional<Best> &best);
Checkpoint readCheckpoint(const std::string &path);

/// The tensors of a file of weights, or the parameters of a checkpoint.
NamedArrays readWeights(const std::string &path, Origin &origin);

} // namespace nnc::runtime
