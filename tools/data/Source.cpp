#include "tools/data/Source.h"

#include "tools/data/Limits.h"
#include "tools/data/Number.h"
#include "tools/data/Text.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>
#include <yaml-cpp/yaml.h>

namespace nnc::runtime {
namespace {

using nlohmann::json;

std::optional<double> parseNumber(std::string_view text) {
  if (text == "true" || text == "false")
    return text == "true";
  return parseDouble(text);
}

/// Text is how JSON holds `inf`, and how YAML gives every scalar.
double numberOf(const json &value) {
  if (value.is_number())
    return value.get<double>();
  if (!value.is_primitive())
    fail(NNC_INVALID_ARGUMENT, "the lists of values differ in length or depth");
  std::string text = value.is_string() ? value.get<std::string>() : value.dump();
  std::optional<double> number = parseNumber(text);
  if (!number)
    fail(NNC_INVALID_ARGUMENT, "'", text, "' is not a number");
  return *number;
}

void flatten(const json &value, std::span<const int64_t> shape, std::vector<double> &numbers) {
  if (shape.empty())
    return numbers.push_back(numberOf(value));
  if (!value.is_array() || std::ssize(value) != shape.front())
    fail(NNC_INVALID_ARGUMENT, "the lists of values differ in length or depth");
  for (const json &item : value)
    flatten(item, shape.subspan(1), numbers);
}

Array arrayOf(const json &values) {
  Shape shape;
  for (const json *list = &values; list->is_array() && shape.size() < kMaxAxes;
       list = &list->front()) {
    shape.push_back(std::ssize(*list));
    if (list->empty())
      break;
  }
  std::vector<double> numbers;
  flatten(values, shape, numbers);
  auto bytes = std::as_bytes(std::span(numbers));
  return {.type = Type::f64, .shape = shape, .bytes = {bytes.begin(), bytes.end()}};
}

/// Every scalar stays text, but for the positions among `columns`, which are not in quotes.
class YamlConverter {
public:
  json convert(const YAML::Node &node, size_t depth = 0, bool isColumn = false) {
    constexpr size_t kMaxSize = 1 << 18;
    if (depth > kMaxAxes)
      fail(NNC_INVALID_ARGUMENT, "the source is nested too deeply");
    if (size += 1 + node.Scalar().size(); size > kMaxSize)
      fail(NNC_INVALID_ARGUMENT, "the source is too large for the command line; put it in a file");
    if (node.IsNull())
      fail(NNC_INVALID_ARGUMENT, "a value is missing; if it is the word null, put it in quotes");
    if (node.IsScalar())
      return isColumn && node.Tag() != "!" ? positionOrName(node.Scalar()) : json(node.Scalar());
    json result = node.IsMap() ? json::object() : json::array();
    for (const auto &item : node) {
      if (!node.IsMap()) {
        result.push_back(convert(item, depth + 1, isColumn));
        continue;
      }
      const std::string &key = item.first.Scalar();
      if (!result.emplace(key, convert(item.second, depth + 1, key == "columns")).second)
        fail(NNC_INVALID_ARGUMENT, "the key ", quote(key), " is repeated");
    }
    return result;
  }

private:
  static json positionOrName(const std::string &text) {
    int32_t position = 0;
    auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), position);
    return error == std::errc() && end == text.data() + text.size() ? json(position) : json(text);
  }

  /// With aliases expanded.
  size_t size = 0;
};

uint64_t offsetOf(const json &value) {
  constexpr double kLargest = 0x1p53;
  double offset = value.is_primitive() ? numberOf(value) : -1;
  if (offset < 0 || offset > kLargest || offset != std::trunc(offset))
    fail(NNC_INVALID_ARGUMENT, "'offset' must be a whole number from 0 to 2^53");
  return static_cast<uint64_t>(offset);
}

std::string textOf(const json &value, const std::string &key) {
  if (!value.is_string() || !isUtf8(value.get_ref<const std::string &>()))
    fail(NNC_INVALID_ARGUMENT, "the source's '", key, "' must be text");
  return value.get<std::string>();
}

/// A path need not be UTF-8.
std::filesystem::path pathOf(const json &value, const std::string &key) {
  return value.is_string() ? value.get<std::string>() : textOf(value, key);
}

const json::array_t &listOf(const json &value, const std::string &key) {
  if (!value.is_array() || value.empty())
    fail(NNC_INVALID_ARGUMENT, "'", key, "' must be a list, and not an empty one");
  return value.get_ref<const json::array_t &>();
}

std::vector<CsvOptions::Column> columnsOf(const json &value) {
  std::vector<CsvOptions::Column> columns;
  for (const json &item : listOf(value, "columns")) {
    if (item.is_number_integer())
      columns.emplace_back(item.get<int64_t>());
    else
      columns.emplace_back(textOf(item, "columns"));
  }
  return columns;
}

ClassNames classesOf(const json &value) {
  ClassNames names;
  std::set<std::string> seen;
  for (const json &item : listOf(value, "classes")) {
    names.push_back(textOf(item, "classes"));
    if (names.back().empty() || !seen.insert(names.back()).second)
      fail(NNC_INVALID_ARGUMENT, "the class ", quote(names.back()), " is empty, or listed twice");
  }
  return names;
}

bool headerOf(const json &value) {
  if (!value.is_boolean() && value != "true" && value != "false")
    fail(NNC_INVALID_ARGUMENT, "'header' must be true or false");
  return value == true || value == "true";
}

char markOf(const json &value, const std::string &key, std::string_view choices) {
  std::string text = textOf(value, key);
  if (text.size() != 1 || choices.find(text) == std::string_view::npos)
    fail(NNC_INVALID_ARGUMENT, "'", key, "' must be one of the characters ", quote(choices));
  return text.front();
}

void readMissing(CsvOptions &options, const json &value) {
  using enum CsvOptions::Missing;
  options.missing = value == "drop" ? Drop : value == "mean" ? Mean : Fill;
  if (options.missing != Fill)
    return;
  if (!value.is_number() && value != "keep" &&
      !(value.is_string() && parseDouble(value.get<std::string>())))
    fail(NNC_INVALID_ARGUMENT, "'missing' must be drop, mean, keep or a number");
  options.fill = value == "keep" ? NAN : numberOf(value);
}

void readUnknown(CsvOptions &options, const json &value) {
  options.dropsUnknown = value == "drop";
  if (options.dropsUnknown)
    return;
  if (!value.is_number() && !(value.is_string() && parseDouble(value.get<std::string>())))
    fail(NNC_INVALID_ARGUMENT, "'unknown' must be drop or a number");
  options.unknown = numberOf(value);
}

/// `crop`, which needs `fit: crop`, has been read before, since the keys are sorted.
Source::Fit fitOf(const json &value, const std::optional<Source::Fit> &before) {
  if (value != "crop" && value != "stretch")
    fail(NNC_INVALID_ARGUMENT, "'fit' must be crop or stretch");
  return value == "crop" ? before.value_or(Source::Fit{.crop = 1}) : Source::Fit();
}

double shareOf(const json &value) {
  double share = value.is_primitive() ? numberOf(value) : 0;
  if (!(share > 0 && share <= 1))
    fail(NNC_INVALID_ARGUMENT, "'crop' must be above 0 and at most 1, such as 0.875");
  return share;
}

void readKey(Source &source, const std::string &key, const json &value) {
  if (key == "values")
    source.values = arrayOf(value);
  else if (key == "file" || key == "folder")
    source.file = pathOf(value, key);
  else if (key == "key")
    source.key = textOf(value, key);
  else if (key == "as")
    source.as = textOf(value, key);
  else if (key == "offset")
    source.offset = offsetOf(value);
  else if (key == "classes")
    source.classes = classesOf(value);
  else if (key == "columns")
    source.csv.columns = columnsOf(value);
  else if (key == "header")
    source.csv.header = headerOf(value);
  else if (key == "separator")
    source.csv.separator = markOf(value, key, ",;|: \t");
  else if (key == "missing")
    readMissing(source.csv, value);
  else if (key == "unknown")
    readUnknown(source.csv, value);
  else if (key == "crop")
    source.fit = {.crop = shareOf(value)};
  else if (key == "fit")
    source.fit = fitOf(value, source.fit);
  else if (key == "decimal")
    source.csv.decimal = markOf(value, key, ".,");
  else
    fail(NNC_INVALID_ARGUMENT, "a source has no key ", quote(key), "; its keys are file, folder, ",
         "key, as, offset, columns, header, separator, decimal, missing, unknown, classes, fit and "
         "crop");
}

void checkCombination(const Source &source, const json &description) {
  auto has = [&](const char *key) { return description.contains(key); };
  if (source.values ? description.size() != 1
                    : source.file.empty() || (has("file") && has("folder")))
    fail(NNC_INVALID_ARGUMENT, "a source has either values or a file, or else a folder");
  if (has("folder") && !source.isFolder())
    fail(NNC_INVALID_ARGUMENT, "a folder needs 'as: images', 'as: sounds' or 'as: labels'");
  if (has("file") && has("as") && !source.isPixelRows() && !source.isCutIntoRows() &&
      source.as != "image")
    fail(NNC_INVALID_ARGUMENT, quote("as: " + source.as),
         " is not supported for a file; use pixels, coordinates, image, sound or bytes");
  if (has("key") && has("as"))
    fail(NNC_INVALID_ARGUMENT, "a source has either 'key' or 'as'");
  if (has("offset") && !source.isCutIntoRows())
    fail(NNC_INVALID_ARGUMENT, "'offset' goes with 'as: bytes' or 'as: sound'");
  if (has("fit") && source.as != "image" && source.as != "images")
    fail(NNC_INVALID_ARGUMENT, "'fit' goes with 'as: image' or 'as: images'");
  if (has("crop") && description.value("fit", json()) != "crop")
    fail(NNC_INVALID_ARGUMENT, "'crop' goes with 'fit: crop'");
  for (const char *key :
       {"columns", "header", "separator", "decimal", "missing", "unknown", "classes"})
    if (has(key) && (has("key") || has("as")) &&
        !(source.as == "labels" && key == std::string_view("classes")))
      fail(NNC_INVALID_ARGUMENT, "'", key, "' does not go with '", has("key") ? "key" : "as", "'");
}

} // namespace

Source sourceFromJson(const json &description) {
  if (!description.is_object())
    fail(NNC_INVALID_ARGUMENT, "a source must be a mapping");
  Source source;
  for (const auto &item : description.items())
    readKey(source, item.key(), item.value());
  checkCombination(source, description);
  return source;
}

Source sourceFromText(const std::string &text) {
  if (parseNumber(text))
    return {.values = arrayOf(text)};
  if (!text.starts_with('{') && !text.starts_with('['))
    return {.file = text};
  try {
    json source = YamlConverter().convert(YAML::Load(text));
    return source.is_array() ? Source{.values = arrayOf(source)} : sourceFromJson(source);
  } catch (const YAML::Exception &error) {
    fail(NNC_INVALID_ARGUMENT, "the source is not YAML: ", error.msg);
  }
}

} // namespace nnc::runtime
