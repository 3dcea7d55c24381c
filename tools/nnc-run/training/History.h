// The loss and the scores that a run records on its way, and the steps at which it does.
#pragma once

#include "tools/nnc-run/training/Plan.h"

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace nnc::runtime {

/// By a name such as `test_accuracy`.
using NamedScores = std::map<std::string, float>;

struct Record {
  /// Steps so far.
  uint64_t step = 0;
  /// Of the last batch.
  float loss = 0;
  /// Empty where nothing was scored.
  NamedScores scores;
};

using History = std::vector<Record>;

/// Depends neither on the clock nor on the length of the run, so that a history is the same
/// wherever the run was interrupted. Each function gives the first such step after `step`.
class Calendar {
public:
  static constexpr uint64_t kNever = UINT64_MAX;

  Calendar(const Plan &plan, std::optional<uint32_t> epochsBetweenScores)
      : stepsInEpoch(plan.stepsInEpoch()), every(epochsBetweenScores) {}

  uint64_t nextLoss(uint64_t step) const;
  uint64_t nextScore(uint64_t step) const;
  /// Whether scoring each one would take longer than training.
  bool epochsAreTiny() const;

private:
  uint64_t stepsInEpoch;
  std::optional<uint32_t> every;
};

/// With the fewest digits that give back the same f32.
std::string exactText(float value);
/// With four significant digits.
std::string roundedText(double value);

} // namespace nnc::runtime
