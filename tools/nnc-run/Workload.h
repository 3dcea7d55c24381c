// An entry on random data, and its timing: what `bench`, `profile` and `tune` share.
#pragma once

#include "tools/nnc-run/Report.h"

#include <functional>

namespace nnc::runtime {

struct Effort {
  size_t samples;
  double secondsPerSample;
  /// After idling, a GPU may keep a low clock for a quarter of a second of work.
  double secondsToWarmUp = 0;
};
constexpr Effort kThorough{.samples = 15, .secondsPerSample = 0.02, .secondsToWarmUp = 0.3};
/// For one of many timings.
constexpr Effort kBrief{.samples = 5, .secondsPerSample = 0.004};

/// The median, in microseconds for each step. `start` queues a number of steps, from `steps` up.
double measure(Session &session, Effort effort, uint64_t steps,
               const std::function<void(uint64_t)> &start);

/// The entry that `--entry` stands for.
std::string entryToTime(const Session &session, const Options &options);

class Workload {
public:
  Workload(const Session &session, const Options &options, std::string entry);

  /// Gives a model of the same bundle the batch and the data.
  void load(Session &session);
  /// Of a loaded model.
  Timings time(Session &session, Effort effort) const;

  const std::string entry;
  const uint32_t batch;

private:
  bool trains() const { return entry == "fit"; }

  uint64_t batches;
  /// Made by the first `load`.
  std::vector<Array> data;
};

} // namespace nnc::runtime
