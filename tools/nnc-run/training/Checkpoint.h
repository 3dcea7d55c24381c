// The file from which a run goes on. docs/training.md describes its format.
#pragma once

#include "tools/nnc-run/Inputs.h"
#include "tools/nnc-run/Weights.h"
#include "tools/nnc-run/training/History.h"
#include "tools/nnc-run/training/State.h"

namespace nnc::runtime {

/// What a checkpoint says of its run, beside the state.
struct RunFacts {
  Plan plan;
  uint32_t dataChecksum = 0;
  Origin origin;
};

struct Checkpoint {
  RunFacts facts;
  State state;
  History history;
};

void writeCheckpoint(const std::string &path, const RunFacts &facts, const State &state,
                     const History &history);
Checkpoint readCheckpoint(const std::string &path);

/// The tensors of a file of weights, or the parameters of a checkpoint.
NamedArrays readWeights(const std::string &path, Origin &origin);

/// Of the inputs that have rows. The others, such as a rate, may change between runs.
uint32_t checksumOf(const Inputs &data);

} // namespace nnc::runtime
