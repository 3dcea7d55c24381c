// Reads the JSON files of a bundle.
#pragma once

#include "runtime/core/Error.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <span>

namespace nnc::runtime {

/// A JSON value that knows its place, so that a complaint can name it.
class Field {
public:
  /// `whole` is what to call the top level.
  Field(const nlohmann::json &value, const char *whole, std::string place = "")
      : value(&value), whole(whole), place(std::move(place)) {}

  [[noreturn]] void reject(const std::string &problem) const {
    fail(NNC_INVALID_BUNDLE, place.empty() ? whole : place, " ", problem);
  }

  bool has(const char *key) const { return object().contains(key); }

  Field operator[](const std::string &key) const {
    auto found = object().find(key);
    if (found == value->end())
      reject("lacks the key '" + key + "'");
    return {*found, whole, place.empty() ? key : place + "." + key};
  }

  std::vector<std::string> keys() const {
    std::vector<std::string> keys;
    for (const auto &item : object().items())
      keys.push_back(item.key());
    return keys;
  }

  std::vector<Field> list() const {
    if (!value->is_array())
      reject("must be a list");
    std::vector<Field> items;
    for (const nlohmann::json &item : *value)
      items.emplace_back(item, whole, place + "[" + std::to_string(items.size()) + "]");
    return items;
  }

  bool isText() const { return value->is_string(); }

  std::string text() const {
    if (!isText() || value->get_ref<const std::string &>().find('\0') != std::string::npos)
      reject("must be text");
    return value->get<std::string>();
  }

  bool flag() const {
    if (!value->is_boolean())
      reject("must be true or false");
    return value->get<bool>();
  }

  uint64_t number(uint64_t least = 0, uint64_t most = INT32_MAX) const {
    if (!value->is_number_unsigned() || value->get<uint64_t>() < least ||
        value->get<uint64_t>() > most)
      reject(concat("must be a whole number from ", least, " to ", most));
    return value->get<uint64_t>();
  }

  int32_t word() const {
    if (!value->is_number_integer() || value->get<double>() < INT32_MIN ||
        value->get<double>() > INT32_MAX)
      reject(concat("must be a whole number from ", INT32_MIN, " to ", INT32_MAX));
    return value->get<int32_t>();
  }

  size_t index(size_t count, const char *plural) const {
    uint64_t index = number();
    if (index >= count)
      reject(concat("is ", index, ", but the number of ", plural, " is ", count));
    return index;
  }

  size_t oneOf(std::span<const char *const> words) const {
    auto found = std::ranges::find(words, text());
    if (found == words.end())
      reject("is '" + text() + "', which is none of " + join(words));
    return found - words.begin();
  }

private:
  const nlohmann::json &object() const {
    if (!value->is_object())
      reject("must be an object");
    return *value;
  }

  const nlohmann::json *value;
  const char *whole;
  std::string place;
};

inline nlohmann::json parseJson(const std::string &text) {
  try {
    return nlohmann::json::parse(text);
  } catch (const nlohmann::json::exception &error) {
    std::string_view message = error.what();
    fail(NNC_INVALID_BUNDLE, "not JSON: ", message.substr(message.find(' ') + 1));
  }
}

} // namespace nnc::runtime
