// The manifest's `train`.
#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

namespace nnc::runtime {

struct TrainSettings {
  /// Neither member is set if the manifest has none.
  struct Ranks {
    /// What a share of a batch weighs: "rows", "one", or the name of a control scalar.
    std::optional<std::vector<std::string>> weights;
    /// The line of the model at which the rows of a batch come to depend on each other.
    std::optional<uint32_t> coupledAt;
  };

  struct Validation {
    double fraction;
    uint32_t seed;
  };

  /// `keep_best`.
  struct Goal {
    std::string score;
    bool rises;
    /// In epochs.
    std::optional<uint32_t> patience;
  };

  struct Classifier {
    /// An input with one class for each row.
    std::string labels;
    /// It has a value for each class, or one for the second of two. Empty if no output does.
    std::string output;
    /// Otherwise it has probabilities.
    bool givesLogits;
  };

  static TrainSettings of(const nlohmann::json &train);

  std::optional<uint64_t> steps;
  std::optional<uint64_t> epochs;
  std::optional<uint32_t> batch;
  uint32_t seed = 0;
  bool shuffle = true;
  Ranks ranks;
  std::optional<Validation> validation;
  std::optional<Goal> goal;
  std::optional<Classifier> classifier;
};

} // namespace nnc::runtime
