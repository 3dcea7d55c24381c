#include "tools/nnc-run/TrainSettings.h"

#include "tools/nnc-run/Manifest.h"

#include <algorithm>

namespace nnc::runtime {
namespace {

using nlohmann::json;

std::optional<uint32_t> readNumber(const json &parent, const char *key, uint32_t least) {
  auto value = parent.find(key);
  if (value == parent.end())
    return std::nullopt;
  if (!value->is_number_unsigned() || *value < least || *value > UINT32_MAX)
    fail(NNC_INVALID_BUNDLE, "the manifest's train.", key, " must be a whole number from ", least,
         " to ", UINT32_MAX);
  return value->get<uint32_t>();
}

TrainSettings::Ranks readRanks(const json &ranks) {
  TrainSettings::Ranks settings;
  if (auto line = ranks.find("coupled"); line != ranks.end() && line->is_number_unsigned())
    settings.coupledAt = line->get<uint32_t>();
  if (auto names = ranks.find("weights"); names != ranks.end()) {
    if (!names->is_array() ||
        !std::all_of(names->begin(), names->end(), std::mem_fn(&json::is_string)))
      fail(NNC_INVALID_BUNDLE, "the manifest's train.ranks.weights must be a list of names");
    settings.weights = names->get<std::vector<std::string>>();
  }
  return settings;
}

std::optional<TrainSettings::Validation> readValidation(const json &validation) {
  if (validation.empty())
    return std::nullopt;
  json fraction = validation.value("fraction", json());
  if (!fraction.is_number() || fraction <= 0 || fraction >= 1)
    fail(NNC_INVALID_BUNDLE, "the manifest's train.validation.fraction must be between 0 and 1");
  return {{.fraction = fraction, .seed = readNumber(validation, "seed", 0).value_or(0)}};
}

std::optional<TrainSettings::Goal> readGoal(const json &goal) {
  if (goal.empty())
    return std::nullopt;
  return {{.score = textOf(goal, "score"),
           .rises = goal.value("rises", json()) == true,
           .patience = readNumber(goal, "patience", 1)}};
}

std::optional<TrainSettings::Classifier> readClassifier(const json &classifier) {
  if (classifier.empty())
    return std::nullopt;
  bool givesLogits = classifier.contains("logits");
  return {{.labels = textOf(classifier, "labels"),
           .output = textOf(classifier, givesLogits ? "logits" : "probabilities"),
           .givesLogits = givesLogits}};
}

} // namespace

TrainSettings TrainSettings::of(const json &train) {
  json shuffle = train.value("shuffle", json(true));
  if (!shuffle.is_boolean())
    fail(NNC_INVALID_BUNDLE, "the manifest's train.shuffle must be true or false");
  return {.steps = readNumber(train, "steps", 0),
          .epochs = readNumber(train, "epochs", 0),
          .batch = readNumber(train, "batch", 1),
          .seed = readNumber(train, "seed", 0).value_or(0),
          .shuffle = shuffle.get<bool>(),
          .ranks = readRanks(section(train, "ranks")),
          .validation = readValidation(section(train, "validation")),
          .goal = readGoal(section(train, "keep_best")),
          .classifier = readClassifier(section(train, "classifier"))};
}

} // namespace nnc::runtime
