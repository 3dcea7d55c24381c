#include "runtime/data/Safetensors.h"

#include "runtime/data/Files.h"

#include <algorithm>
#include <cstring>
#include <nlohmann/json.hpp>
#include <set>

namespace nnc::runtime {
namespace {

using nlohmann::json;

/// The file starts with the length of its JSON header.
constexpr size_t kLengthBytes = sizeof(uint64_t);
constexpr const char *kMetadata = "__metadata__";

Shape readNumbers(const json &tensor, const char *key) {
  auto list = tensor.find(key);
  if (list == tensor.end() || !list->is_array() ||
      !std::all_of(list->begin(), list->end(), std::mem_fn(&json::is_number_unsigned)))
    fail(NNC_INVALID_ARGUMENT, "'", key, "' must be a list of whole numbers");
  return list->get<Shape>();
}

Array readTensor(const json &tensor, std::span<const std::byte> data) {
  auto dtype = tensor.find("dtype");
  if (dtype == tensor.end() || !dtype->is_string())
    fail(NNC_INVALID_ARGUMENT, "it has no 'dtype'");
  std::optional<Type> type = findType(dtype->get<std::string>());
  if (!type)
    fail(NNC_INVALID_ARGUMENT, "the type ", dtype->dump(), " is not supported");

  Shape shape = readNumbers(tensor, "shape"), range = readNumbers(tensor, "data_offsets");
  if (range.size() != 2 || range[0] < 0 || range[0] > range[1] || range[1] > std::ssize(data))
    fail(NNC_INVALID_ARGUMENT, "its bytes are outside the file, which may be cut short");
  data = data.subspan(range[0], range[1] - range[0]);
  if (size_t needed = countElements(shape) * sizeOf(*type); needed != data.size())
    fail(NNC_INVALID_ARGUMENT, "its shape ", toString(shape), " takes ", needed,
         " bytes, but it has ", data.size());
  return {.type = *type, .shape = std::move(shape), .bytes = {data.begin(), data.end()}};
}

json parseHeader(std::string_view text) {
  std::set<std::string> names;
  auto watch = [&](int depth, json::parse_event_t event, json &key) {
    if (depth == 1 && event == json::parse_event_t::key &&
        !names.insert(key.get<std::string>()).second)
      fail(NNC_INVALID_ARGUMENT, "two tensors are named ", key.dump());
    return true;
  };
  json header = json::parse(text, watch, /*allow_exceptions=*/false);
  if (!header.is_object())
    fail(NNC_INVALID_ARGUMENT, "not a safetensors file: its header is not a JSON object");
  return header;
}

Metadata readMetadata(const json &header) {
  auto found = header.find(kMetadata);
  if (found == header.end() || found->is_null())
    return {};
  if (!found->is_object() ||
      !std::all_of(found->begin(), found->end(), std::mem_fn(&json::is_string)))
    fail(NNC_INVALID_ARGUMENT, "its ", kMetadata, " must map names to text");
  return found->get<Metadata>();
}

NamedArrays parse(std::string_view file, Metadata *metadata) {
  uint64_t length = 0;
  if (file.size() > kLengthBytes)
    std::memcpy(&length, file.data(), kLengthBytes);
  if (length == 0 || length > file.size() - kLengthBytes)
    fail(NNC_INVALID_ARGUMENT, "not a safetensors file, or cut short");
  json header = parseHeader(file.substr(kLengthBytes, length));
  if (metadata)
    *metadata = readMetadata(header);
  auto data = std::as_bytes(std::span(file.substr(kLengthBytes + length)));
  NamedArrays arrays;
  for (const auto &item : header.items())
    if (item.key() != kMetadata)
      arrays[item.key()] =
          within("tensor '" + item.key() + "'", [&] { return readTensor(item.value(), data); });
  return arrays;
}

} // namespace

NamedArrays readSafetensors(const std::filesystem::path &path, Metadata *metadata) {
  std::string file = readFile(path);
  return within(path.string(), [&] { return parse(file, metadata); });
}

void writeSafetensors(const std::filesystem::path &path, const NamedArrays &arrays,
                      const Metadata &metadata) {
  if (arrays.contains(kMetadata))
    fail(NNC_INVALID_ARGUMENT, "a safetensors file cannot hold a tensor named ", kMetadata);
  json header = json::object();
  if (!metadata.empty())
    header[kMetadata] = metadata;
  std::string data;
  // The widest types go first, which aligns every tensor.
  for (size_t width = sizeof(double); width != 0; width /= 2) {
    for (const auto &[name, array] : arrays) {
      if (sizeOf(array.type) != width)
        continue;
      header[name] = {{"dtype", typeName(array.type)},
                      {"shape", array.shape},
                      {"data_offsets", {data.size(), data.size() + array.bytes.size()}}};
      data.append(reinterpret_cast<const char *>(array.bytes.data()), array.bytes.size());
    }
  }
  std::string text = header.dump();
  text.append(-text.size() % sizeof(double), ' ');
  uint64_t length = text.size();
  writeFile(path, std::string(reinterpret_cast<const char *>(&length), kLengthBytes) + text + data);
}

} // namespace nnc::runtime
