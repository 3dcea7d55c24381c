#include "runtime/data/Source.h"

#include "runtime/data/Files.h"
#include "runtime/data/Idx.h"
#include "runtime/data/Image.h"
#include "runtime/data/Safetensors.h"

#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>
#include <yaml-cpp/yaml.h>

namespace nnc::runtime {
namespace {

using nlohmann::json;

constexpr size_t kMaxRank = 32;

std::optional<double> parseNumber(std::string_view text) {
  if (text == "true" || text == "false")
    return text == "true";
  double value = 0;
  auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size())
    return std::nullopt;
  return value;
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
  for (const json *list = &values; list->is_array() && shape.size() < kMaxRank;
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

json toJson(const YAML::Node &node, size_t depth = 0) {
  if (depth > kMaxRank)
    fail(NNC_INVALID_ARGUMENT, "the source is nested too deeply");
  if (node.IsScalar())
    return node.Scalar();
  json result = node.IsMap() ? json::object() : json::array();
  for (const auto &item : node) {
    if (!node.IsMap())
      result.push_back(toJson(item, depth + 1));
    else if (!result.emplace(item.first.Scalar(), toJson(item.second, depth + 1)).second)
      fail(NNC_INVALID_ARGUMENT, "the key '", item.first.Scalar(), "' is repeated");
  }
  return result;
}

Array readImage(const Source &source, const nnc_tensor_info &input) {
  if (source.as == "coordinates")
    return pixelCentres(readImageSize(source.file));
  int64_t channels = input.rank == 0 ? 1 : input.shape[input.rank - 1];
  if (hasRows(input))
    channels = static_cast<int64_t>(countElements(shapeWithRows(input, 1)));
  return readPixels(source.file, channels, isFloat(toType(input.type)));
}

/// Bytes after the last whole row are left out.
Array readBytes(const Source &source, const nnc_tensor_info &input) {
  std::string contents = readFile(source.file);
  size_t row = countElements(shapeWithRows(input, 1));
  auto bytes = std::as_bytes(std::span(contents));
  bytes = bytes.subspan(std::min<uint64_t>(source.offset, bytes.size()));
  if (row == 0 || bytes.size() < row || (!hasRows(input) && bytes.size() != row))
    fail(NNC_INVALID_ARGUMENT, source.file.string(), " has ", bytes.size(), " bytes from offset ",
         source.offset, " on, but ", hasRows(input) ? "a row" : "the input", " has ", row);
  bytes = bytes.first(bytes.size() / row * row);
  return {.type = Type::u8,
          .shape = shapeWithRows(input, static_cast<int64_t>(bytes.size() / row)),
          .bytes = {bytes.begin(), bytes.end()}};
}

uint64_t offsetOf(const json &value) {
  constexpr double kLargest = 0x1p53;
  double offset = value.is_primitive() ? numberOf(value) : -1;
  if (offset < 0 || offset > kLargest || offset != std::trunc(offset))
    fail(NNC_INVALID_ARGUMENT, "'offset' must be a whole number from 0 to 2^53");
  return static_cast<uint64_t>(offset);
}

Array readKey(const std::filesystem::path &file, const std::string &key) {
  NamedArrays arrays = readSafetensors(file);
  if (auto found = arrays.find(key); found != arrays.end())
    return std::move(found->second);
  std::vector<std::string> keys;
  for (const auto &[name, array] : arrays)
    keys.push_back(name);
  fail(NNC_INVALID_ARGUMENT, file.string(), " has no tensor '", key, "'; it has ", join(keys));
}

Array readAsStored(const Source &source, const nnc_tensor_info &input) {
  if (source.values)
    return *source.values;
  if (source.isImage())
    return readImage(source, input);
  if (source.isBytes())
    return readBytes(source, input);
  if (!source.as.empty())
    fail(NNC_INVALID_ARGUMENT, "'as: ", source.as,
         "' is not supported; use pixels, coordinates or bytes");

  std::string extension = extensionOf(source.file);
  if (std::set<std::string>{".npy", ".npz", ".csv", ".tsv"}.contains(extension))
    fail(NNC_INVALID_ARGUMENT, extension, " files are not supported yet; use safetensors or IDX");
  if (std::set<std::string>{".png", ".jpg", ".jpeg", ".hdr"}.contains(extension))
    fail(NNC_INVALID_ARGUMENT, "say how to read the image: {file: ", source.file.string(),
         ", as: pixels}, or 'as: coordinates'");
  if (extension == ".safetensors" || !source.key.empty())
    return readKey(source.file, source.key.empty() ? input.name : source.key);
  return readIdx(source.file);
}

bool canReshape(Shape from, Shape to) {
  std::erase(from, 1);
  std::erase(to, 1);
  bool flat = from.size() <= 1 || to.size() <= 1;
  return from == to || (flat && countElements(from) == countElements(to));
}

} // namespace

Source sourceFromJson(const json &description) {
  if (!description.is_object())
    fail(NNC_INVALID_ARGUMENT, "a source must be a mapping");
  Source source;
  for (const auto &item : description.items()) {
    auto text = [&] {
      if (!item.value().is_string())
        fail(NNC_INVALID_ARGUMENT, "the source's '", item.key(), "' must be text");
      return item.value().get<std::string>();
    };
    if (item.key() == "values")
      source.values = arrayOf(item.value());
    else if (item.key() == "file")
      source.file = text();
    else if (item.key() == "key")
      source.key = text();
    else if (item.key() == "as")
      source.as = text();
    else if (item.key() == "offset")
      source.offset = offsetOf(item.value());
    else
      fail(NNC_INVALID_ARGUMENT, "a source with '", item.key(),
           "' is not supported; its keys are file, key, as and offset");
  }
  if (source.values ? description.size() != 1 : source.file.empty())
    fail(NNC_INVALID_ARGUMENT, "a source has either values or a file");
  if (!source.key.empty() && !source.as.empty())
    fail(NNC_INVALID_ARGUMENT, "a source has either 'key' or 'as'");
  if (description.contains("offset") && !source.isBytes())
    fail(NNC_INVALID_ARGUMENT, "'offset' goes with 'as: bytes'");
  return source;
}

Source sourceFromText(const std::string &text) {
  if (parseNumber(text))
    return {.values = arrayOf(text)};
  if (!text.starts_with('{') && !text.starts_with('['))
    return {.file = text};
  try {
    json source = toJson(YAML::Load(text));
    return source.is_array() ? Source{.values = arrayOf(source)} : sourceFromJson(source);
  } catch (const YAML::Exception &error) {
    fail(NNC_INVALID_ARGUMENT, "the source is not YAML: ", error.msg);
  }
}

Array readSource(const Source &source, const nnc_tensor_info &input) {
  return conform(readAsStored(source, input), input);
}

Array conform(Array array, const nnc_tensor_info &input) {
  Shape wanted = shapeOf(input);
  int rowAxes = hasRows(input) ? 1 : 0;
  if (std::ssize(array.shape) < rowAxes ||
      !canReshape({array.shape.begin() + rowAxes, array.shape.end()},
                  {wanted.begin() + rowAxes, wanted.end()}))
    fail(NNC_INVALID_ARGUMENT, "the data has the shape ", toString(array.shape),
         ", but the model needs ", toString(wanted));
  if (rowAxes && array.shape.front() == 0)
    fail(NNC_INVALID_ARGUMENT, "the data has no rows");
  array.shape = shapeWithRows(input, rowAxes ? array.shape.front() : 1);
  return convert(std::move(array), toType(input.type));
}

Shape shapeWithRows(const nnc_tensor_info &tensor, int64_t rows) {
  Shape shape = shapeOf(tensor);
  if (hasRows(tensor))
    shape.front() = rows;
  return shape;
}

} // namespace nnc::runtime
