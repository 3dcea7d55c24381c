// Reads the parts of a bundle's manifest that are for tools, and that the runtime does not check.
#pragma once

#include "runtime/core/Error.h"

#include <nlohmann/json.hpp>

namespace nnc::runtime {

/// Empty if there is none.
inline const nlohmann::json &section(const nlohmann::json &parent, const std::string &key) {
  static const nlohmann::json kEmpty = nlohmann::json::object();
  auto found = parent.find(key);
  if (found == parent.end())
    return kEmpty;
  if (!found->is_object())
    fail(NNC_INVALID_BUNDLE, "the manifest's '", key, "' must be an object");
  return *found;
}

/// Empty if there is none.
inline std::string textOf(const nlohmann::json &parent, const char *key) {
  auto found = parent.find(key);
  return found != parent.end() && found->is_string() ? found->get<std::string>() : "";
}

} // namespace nnc::runtime
