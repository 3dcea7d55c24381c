// Follows a run: records its loss, scores it each epoch, and shows its progress.
#pragma once

#include "tools/nnc-run/Scorer.h"
#include "tools/nnc-run/training/Progress.h"
#include "tools/nnc-run/training/Trainer.h"

namespace nnc::runtime {

/// What a run is scored on.
struct Split {
  std::string name;
  /// Null if the bundle has no `eval`.
  const Inputs *inputs = nullptr;
  /// For a model that reads no rows.
  std::optional<uint32_t> batch;
};

class Monitor {
public:
  Monitor(const Options &options, const Job &job, const Trainer &trainer, Split split,
          History past);

  /// The step at which `observe` must be called next, if not earlier.
  uint64_t nextStop() const;
  void observe();
  /// Scores the finished run, once the trainer has settled. The model cannot train on afterwards.
  NamedArrays scoreEnd(const std::function<void()> &beforeChunk);
  /// Adds those scores to the history, and shows them.
  void recordEnd();
  /// Fails if one of them overflowed.
  void checkScores() const;

  History history;
  /// Such as `test_loss`, and then the metrics that are single numbers.
  std::vector<std::string> scoreNames;
  Progress progress;

private:
  bool wantsScores() const;
  void scoreEpoch(const std::function<void()> &beforeChunk);
  void keep(Scores scores);
  NamedScores latestScores() const;
  Progress::Status status() const;

  const Options &options;
  const Job &job;
  const Trainer &trainer;
  const Split split;
  const Calendar calendar;
  const bool records;
  /// Otherwise scores are only for show, and are made where that costs little.
  bool alwaysScores;
  bool canScore;
  Pacer showing{0.5, 0.5, 0.05};

  /// A second model, so that scoring leaves the first one's batch and random draws alone.
  std::optional<Session> twin;
  std::optional<Scorer> scorer;
  Scores latest;
  std::optional<uint64_t> scoredAt;
};

} // namespace nnc::runtime
