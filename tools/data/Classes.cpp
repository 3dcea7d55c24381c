#include "tools/data/Classes.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

namespace nnc::runtime {
namespace {

using nlohmann::json;

constexpr const char *kKey = "nnc.classes";

bool isListOfNames(const json &names) {
  return names.is_array() &&
         std::all_of(names.begin(), names.end(), std::mem_fn(&json::is_string)) &&
         names.get<std::set<std::string>>().size() == names.size();
}

bool isListOfColumns(const json &columns) {
  return columns.is_array() && std::all_of(columns.begin(), columns.end(), isListOfNames);
}

} // namespace

Classes classesFromMetadata(const Metadata &metadata) {
  auto text = metadata.find(kKey);
  if (text == metadata.end())
    return {};
  json inputs = json::parse(text->second, nullptr, /*allow_exceptions=*/false);
  if (!inputs.is_object() || !std::all_of(inputs.begin(), inputs.end(), isListOfColumns))
    fail(NNC_INVALID_ARGUMENT, "the class names in its metadata '", kKey, "' are damaged");
  return inputs.get<Classes>();
}

Metadata classesToMetadata(const Classes &classes) {
  if (classes.empty())
    return {};
  return {{kKey, json(classes).dump()}};
}

} // namespace nnc::runtime
