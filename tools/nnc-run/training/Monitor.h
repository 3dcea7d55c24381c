// Follows a run: records its loss, scores it each epoch, and shows its progress.
#pragma once

#include "tools/nnc-run/Scorer.h"
#include "tools/nnc-run/training/Best.h"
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
  Monitor(const Options &options, const Job &job, const Trainer &trainer, Split split, History past,
          std::optional<Best> earlierBest);

  /// The step at which `observe` must be called next, if not earlier.
  uint64_t nextStop() const;
  void observe();
  /// Whether the best score is as old as `patience` allows.
  bool isOutOfPatience() const;
  /// Scores the finished run, once the trainer has settled. The model cannot train on afterwards.
  NamedArrays scoreEnd(const std::function<void()> &beforeChunk);
  /// Adds those scores to the history, and shows them.
  void recordEnd();
  /// After that: gives the model the best weights and scores them, unless the last are as good.
  std::optional<NamedArrays> goBackToBest();
  /// Fails if one of them overflowed.
  void checkScores() const;

  History history;
  /// Of the scores on the calendar, which are the same wherever the run was interrupted.
  std::optional<Best> best;
  /// Such as `test_loss`, and then the metrics that are single numbers.
  std::vector<std::string> scoreNames;
  Progress progress;
  const Split split;

private:
  bool wantsScores() const;
  void scoreEpoch(const std::function<void()> &beforeChunk);
  void keep(Scores scores);
  std::string nameOfGoal() const { return split.name + "_" + goal->score; }
  bool latestIsBest() const;
  NamedScores latestScores() const;
  Progress::Status status() const;

  const Options &options;
  const Job &job;
  const Trainer &trainer;
  const std::optional<TrainSettings::Goal> goal;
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
