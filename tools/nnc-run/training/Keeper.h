// Writes a run's files: its checkpoint, weights, log and report. A write that fails does not stop
// the training, nor the other writes.
#pragma once

#include "tools/nnc-run/training/Checkpoint.h"
#include "tools/nnc-run/training/Exhibits.h"
#include "tools/nnc-run/training/Log.h"
#include "tools/nnc-run/training/Monitor.h"
#include "tools/nnc-run/training/Trend.h"

#include <functional>

namespace nnc::runtime {

class Keeper {
public:
  Keeper(const Options &options, const Job &job, const Trainer &trainer, Monitor &monitor,
         Trend &trend, RunFacts facts);

  /// The step at which `writeWhatIsDue` must be called next, if not earlier.
  uint64_t nextStop() const;
  void writeWhatIsDue();

  // For the end of a run. These two say whether they wrote a file.
  bool saveCheckpoint(const State &state);
  bool saveWeights(NamedArrays weights);
  /// Runs the model as it is now, for the report.
  void gatherExhibits();
  void saveLogAndReport(const std::string &outcome);
  /// Writes a checkpoint under a name that no file has yet, and gives that; empty if it cannot.
  std::string rescue(const State &state);
  /// The same for the best weights, which there must be.
  std::string rescueBest();
  /// For a run that has gone wrong: leaves --checkpoint as the run found it or, if it found none,
  /// at a good state. It gives the step that the file is then at.
  std::optional<uint64_t> withdrawCheckpoint();

  /// Why the last write of a file failed, for each such file.
  std::vector<std::string> failures() const;

private:
  bool attempt(const std::string &option, const std::function<void()> &write);
  std::string writeNewFile(const char *ending,
                           const std::function<void(const std::filesystem::path &)> &fill);
  void savePeriodicCheckpoint();
  void write(const std::string &path, const State &state) const;
  void saveReport(const std::string &outcome);

  const Options &options;
  const Job &job;
  const Trainer &trainer;
  Monitor &monitor;
  Trend &trend;
  const RunFacts facts;
  const uint64_t firstStep;

  Exhibits exhibits;
  std::optional<Log> log;
  Pacer checkpoints{2, 60, 0.05};
  Pacer reports{2, 10, 0.01};
  /// The checkpoint that was resumed and is to be replaced. While it is open, it can be put back.
  std::optional<InputFile> found;
  /// The step of the last checkpoint written, and whether its state was good.
  std::optional<uint64_t> checkpointedAt;
  bool checkpointIsGood = false;
  /// By option.
  std::map<std::string, std::string> failed;
};

} // namespace nnc::runtime
