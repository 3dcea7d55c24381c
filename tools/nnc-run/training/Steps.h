// The ways of giving a model its batches and running its training steps.
#pragma once

#include "tools/nnc-run/Inputs.h"
#include "tools/nnc-run/training/Plan.h"
#include "tools/nnc-run/training/Team.h"

namespace nnc::runtime {

/// A step that must not be taken. In a team, all ranks throw it together.
struct Halt {
  uint64_t step;
  std::string reason;
};

class Steps {
public:
  virtual ~Steps() = default;
  /// Starts `count` steps, of which the first is number `first` of the plan.
  virtual void run(uint64_t first, uint64_t count) = 0;
  /// Of the last batch, if the model gives one.
  virtual std::optional<float> loss() = 0;
};

/// What all the steps of a run share. It must outlive them.
struct Job {
  Session &session;
  const Inputs &data;
  Plan plan;
};

/// `fit` on a data set that stays on the device. If that takes more than `memory` bytes, or than
/// the device can hold, the data streams.
std::unique_ptr<Steps> makeLocalSteps(const Job &job, std::optional<uint64_t> memory);
/// `fit` on one part of an epoch after another, in at most `memory` bytes.
std::unique_ptr<Steps> makeStreamedSteps(const Job &job, std::optional<uint64_t> memory);
/// `grad` on this rank's share of a batch, a sum over the team, and `update`.
std::unique_ptr<Steps> makeParallelSteps(const Job &job, const Team &team, bool statisticsByRank);

/// Of the inputs that have rows.
uint64_t bytesOfRow(const Inputs &data);
/// The loss that the entry last wrote.
std::optional<float> readLoss(Session &session, const std::string &entry);

} // namespace nnc::runtime
