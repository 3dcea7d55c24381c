// Takes a model through the steps of its plan, and stops it if it diverges.
#pragma once

#include "tools/nnc-run/training/Pacer.h"
#include "tools/nnc-run/training/State.h"
#include "tools/nnc-run/training/Steps.h"

namespace nnc::runtime {

/// In a team, each rank has one, and calls `advance`, `settle` and `goBackToSound` together with
/// the others.
class Trainer {
public:
  static constexpr uint32_t kMostSkippedInARow = 100;

  /// `start` is the state that the model is in.
  Trainer(const Job &job, Steps &steps, const Team &team, State start);

  /// Runs steps for a moment, and at most up to step `limit`. It stops at the very step at which
  /// the run has diverged or halts.
  void advance(uint64_t limit);

  uint64_t step() const { return stepsDone; }
  std::optional<float> loss() const;
  uint32_t skipped() const { return skippedSteps; }
  bool isSkipping() const { return skippedInARow != 0; }
  bool hasDiverged() const { return skippedInARow >= kMostSkippedInARow; }
  /// Why the next step cannot be taken; empty if it can.
  const std::string &reasonToHalt() const { return halt; }
  /// Spent on steps.
  double seconds() const { return secondsOfSteps; }

  State state() const { return State::of(job.session, stepsDone, loss()); }
  /// Whether no weight has stopped being finite.
  bool isSound(const State &state) const { return state.countNotFinite() <= notFiniteAtStart; }
  /// A sound state of a few seconds ago, which also outlasts the device.
  const std::shared_ptr<const State> &lastSnapshot() const { return snapshot; }

  /// For the end of a run: makes the present state the snapshot, unless the run has diverged or
  /// the state is not sound.
  bool settle() { return !hasDiverged() && takeSnapshotIfSound(); }
  /// After `settle` has failed: makes the last update that left the weights finite the snapshot.
  void goBackToSound();

private:
  void run(uint64_t count);
  void runOrHalt(uint64_t count);
  void readSkips();
  /// By running again from the snapshot, which gives the same bits.
  void goBackTo(uint64_t step);
  bool takeSnapshotIfSound();

  const Job &job;
  Steps &steps;
  const Team &team;

  std::shared_ptr<const State> snapshot;
  Pacer snapshots{1, 10, 0.01};
  const size_t notFiniteAtStart;

  uint64_t stepsDone;
  uint64_t stretch = 1;
  uint32_t skippedSteps = 0;
  uint32_t skippedInARow = 0;
  /// Set from the first skipped step on: no stretch may then hide too many in a row.
  bool isWary = false;
  std::string halt;
  double secondsOfSteps = 0;
};

} // namespace nnc::runtime
