// Writes a run's files: its checkpoint, weights, log and report. A write that fails does not stop
// the training, nor the other writes.
#pragma once

#include "runtime/commands/training/Checkpoint.h"
#include "runtime/commands/training/Log.h"
#include "runtime/commands/training/Monitor.h"

#include <functional>

namespace nnc::runtime {

class Keeper {
public:
  Keeper(const Options &options, const Job &job, const Trainer &trainer, Monitor &monitor,
         RunFacts facts);

  /// The step at which `writeWhatIsDue` must be called next, if not earlier.
  uint64_t nextStop() const;
  void writeWhatIsDue();

  // For the end of a run. These two say whether they wrote a file.
  bool saveCheckpoint(const State &state);
  bool saveWeights(const State &state);
  void saveLogAndReport(const std::string &outcome);

  /// Whether the file of --checkpoint is one of this run.
  bool hasCheckpoint() const { return checkpointed; }
  /// Why the last write of a file failed, for each such file.
  std::vector<std::string> failures() const;

private:
  bool attempt(const std::string &option, const std::function<void()> &write);
  void saveReport(const std::string &outcome);

  const Options &options;
  const Job &job;
  const Trainer &trainer;
  Monitor &monitor;
  const RunFacts facts;
  const uint64_t firstStep;

  std::optional<Log> log;
  Pacer checkpoints{2, 60, 0.05};
  Pacer reports{2, 10, 0.01};
  bool checkpointed;
  /// By option.
  std::map<std::string, std::string> failed;
};

} // namespace nnc::runtime
