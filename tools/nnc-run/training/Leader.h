// The part of the process that reports on a run, and writes its files however it ends.
#pragma once

#include "tools/nnc-run/training/Keeper.h"
#include "tools/nnc-run/training/Setup.h"

namespace nnc::runtime {

class Leader {
public:
  Leader(const Options &options, Setup &setup, const Job &job, Trainer &trainer, const Team &team);

  /// The step at which `observe` must be called next, if not earlier. It is the present one if the
  /// run is to stop early.
  uint64_t nextStop() const;
  void observe();

  /// For a run that has stopped, perhaps for a signal. It throws unless all is well.
  void end(int signal);
  /// For one that an error, such as a lost device, has cut short.
  [[noreturn]] void abandon(const Error &error);

private:
  using Lines = std::vector<std::string>;

  void endFinished();
  /// Saves the last weights or the best, whose scores replace these. It gives a sentence on which.
  std::string saveChosenWeights(NamedArrays &scores, bool isCheckpointed);
  [[noreturn]] void endInterrupted(int signal);
  [[noreturn]] void endHalted();
  /// `cause` follows "stopped at step N: ".
  [[noreturn]] void endDiverged(const std::string &cause, bool isSound);

  /// Saves the trainer's snapshot as a checkpoint, and says how to go on from it, if it can.
  std::string keepToResume();
  /// Saves what is worth it from a run that diverged, and replaces nothing from before the run.
  Lines salvage();
  bool hasLearnt(const State &state) const;
  /// Fails if a file is not as it should be.
  void leave();
  [[noreturn]] void leaveWith(nnc_code code, Lines lines);

  const Options &options;
  const Job &job;
  Trainer &trainer;
  const Team &team;
  const uint64_t firstStep;
  Trend trend;
  Monitor monitor;
  Keeper keeper;
};

} // namespace nnc::runtime
