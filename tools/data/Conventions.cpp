#include "tools/data/Conventions.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

namespace nnc::runtime {
namespace {

using nlohmann::json;

constexpr const char *kClassesKey = "nnc.classes", *kMeansKey = "nnc.means",
                     *kColumnsKey = "nnc.columns", *kSampleRatesKey = "nnc.sample_rates";

bool isRate(const json &rate) { return rate.is_number_unsigned(); }

bool isListOfTexts(const json &texts) {
  return texts.is_array() && std::all_of(texts.begin(), texts.end(), std::mem_fn(&json::is_string));
}

bool isListOfNames(const json &names) {
  return isListOfTexts(names) && names.get<std::set<std::string>>().size() == names.size();
}

bool isListOfColumns(const json &columns) {
  return columns.is_array() && std::all_of(columns.begin(), columns.end(), isListOfNames);
}

bool isListOfNumbers(const json &numbers) {
  return numbers.is_array() &&
         std::all_of(numbers.begin(), numbers.end(), std::mem_fn(&json::is_number));
}

json readByInput(const Metadata &metadata, const char *key, const char *what,
                 bool (*isSound)(const json &)) {
  auto text = metadata.find(key);
  json inputs = json::parse(text == metadata.end() ? "{}" : text->second, nullptr,
                            /*allow_exceptions=*/false);
  if (!inputs.is_object() || !std::all_of(inputs.begin(), inputs.end(), isSound))
    fail(NNC_INVALID_ARGUMENT, "the ", what, " in its metadata '", key, "' are damaged");
  return inputs;
}

} // namespace

Conventions Conventions::fromMetadata(const Metadata &metadata) {
  Conventions found;
  readByInput(metadata, kClassesKey, "class names", isListOfColumns).get_to(found.classes);
  readByInput(metadata, kMeansKey, "means", isListOfNumbers).get_to(found.means);
  readByInput(metadata, kColumnsKey, "column names", isListOfTexts).get_to(found.columns);
  readByInput(metadata, kSampleRatesKey, "sample rates", isRate).get_to(found.sampleRates);
  return found;
}

Metadata Conventions::toMetadata() const {
  Metadata metadata;
  if (!classes.empty())
    metadata[kClassesKey] = json(classes).dump();
  if (!means.empty())
    metadata[kMeansKey] = json(means).dump();
  if (!columns.empty())
    metadata[kColumnsKey] = json(columns).dump();
  if (!sampleRates.empty())
    metadata[kSampleRatesKey] = json(sampleRates).dump();
  return metadata;
}

void Conventions::merge(Conventions others) {
  classes.merge(others.classes);
  means.merge(others.means);
  columns.merge(others.columns);
  sampleRates.merge(others.sampleRates);
}

} // namespace nnc::runtime
