// A file has the length of its JSON header, the header, and the tensors' bytes.
#include "tools/data/Safetensors.h"

#include "tools/data/Archive.h"
#include "tools/data/Text.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

namespace nnc::runtime {
namespace {

using nlohmann::json;

constexpr size_t kLengthBytes = sizeof(uint64_t);
constexpr size_t kMaxHeaderBytes = 100'000'000;
constexpr const char *kMetadata = "__metadata__";

Shape readNumbers(const json &tensor, const char *key) {
  auto list = tensor.find(key);
  if (list == tensor.end() || !list->is_array() ||
      !std::all_of(list->begin(), list->end(), std::mem_fn(&json::is_number_unsigned)))
    fail(NNC_INVALID_ARGUMENT, "'", key, "' must be a list of whole numbers");
  return list->get<Shape>();
}

Metadata readMetadata(const json &value) {
  if (value.is_null())
    return {};
  if (!value.is_object() || !std::all_of(value.begin(), value.end(), std::mem_fn(&json::is_string)))
    fail(NNC_INVALID_ARGUMENT, "its ", kMetadata, " must map names to text");
  return value.get<Metadata>();
}

class Safetensors final : public Archive {
public:
  explicit Safetensors(InputFile given) : file(std::move(given)) {
    std::string start = file.read(0, 32);
    uint64_t length = 0;
    start.copy(reinterpret_cast<char *>(&length), kLengthBytes);
    if (file.size() <= kLengthBytes || length == 0 || length > file.size() - kLengthBytes)
      fail(NNC_INVALID_ARGUMENT, "not a safetensors file, or cut short", guessFormat(start));
    if (length > kMaxHeaderBytes)
      fail(NNC_INVALID_ARGUMENT, "its header has ", length, " bytes, and the limit is ",
           kMaxHeaderBytes);
    dataOffset = kLengthBytes + length;
    parseHeader(file.read(kLengthBytes, length));
    checkCoverage();
  }

  std::vector<std::string> names() const override {
    std::vector<std::string> list;
    list.reserve(tensors.size());
    for (const auto &[name, tensor] : tensors)
      list.push_back(name);
    return list;
  }

  StoredArray open(const std::string &name) override {
    const Tensor &tensor = tensors.at(name);
    if (!tensor.type)
      fail(NNC_INVALID_ARGUMENT, "the type ", quote(tensor.typeName), " is not supported");
    return {streamPart(file, dataOffset + tensor.begin, tensor.end - tensor.begin),
            {.type = *tensor.type, .shape = tensor.shape}};
  }

  Metadata metadata;

private:
  struct Tensor {
    std::string typeName;
    std::optional<Type> type;
    Shape shape;
    uint64_t begin, end;
  };

  uint64_t dataBytes() const { return file.size() - dataOffset; }

  Tensor describe(const json &tensor) const {
    auto dtype = tensor.find("dtype");
    if (dtype == tensor.end() || !dtype->is_string())
      fail(NNC_INVALID_ARGUMENT, "it has no 'dtype'");
    Shape shape = readNumbers(tensor, "shape"), range = readNumbers(tensor, "data_offsets");
    if (range.size() != 2 || range[0] < 0 || range[0] > range[1] ||
        std::cmp_greater(range[1], dataBytes()))
      fail(NNC_INVALID_ARGUMENT, "its bytes are outside the file, which may be cut short");
    std::string typeName = dtype->get<std::string>();
    return {typeName, findType(typeName), shape, uint64_t(range[0]), uint64_t(range[1])};
  }

  /// Takes each entry as it ends and lets the parser drop it, so that no tree grows large.
  void parseHeader(const std::string &text) {
    constexpr size_t kMaxTokensInTensor = 256;
    using Event = json::parse_event_t;
    std::set<std::string> seen;
    std::string name;
    size_t tokens = 0;
    auto watch = [&](int depth, Event event, json &value) {
      if (depth > 1 && (depth > 3 || name != kMetadata) && ++tokens > kMaxTokensInTensor)
        fail(NNC_INVALID_ARGUMENT, "the description of ", quote(name), " is too long");
      if (depth != 1 || event == Event::object_start || event == Event::array_start)
        return true;
      if (event == Event::key) {
        name = value.get<std::string>();
        tokens = 0;
        if (!seen.insert(name).second)
          fail(NNC_INVALID_ARGUMENT, "two tensors are named ", quote(name));
        return true;
      }
      if (name == kMetadata)
        metadata = readMetadata(value);
      else
        tensors[name] = within("tensor " + quote(name), [&] { return describe(value); });
      return false;
    };
    if (!text.starts_with('{') || !json::parse(text, watch, /*allow_exceptions=*/false).is_object())
      fail(NNC_INVALID_ARGUMENT, "not a safetensors file: its header is not a JSON object");
  }

  /// The format asks this. Tensors that shared bytes could also fill memory from a small file.
  void checkCoverage() const {
    std::vector<std::pair<uint64_t, uint64_t>> ranges{{dataBytes(), dataBytes()}};
    for (const auto &[name, tensor] : tensors)
      ranges.emplace_back(tensor.begin, tensor.end);
    std::ranges::sort(ranges);
    uint64_t covered = 0;
    for (auto [begin, end] : ranges)
      if (std::exchange(covered, end) != begin)
        fail(NNC_INVALID_ARGUMENT, "it is damaged: its tensors overlap, or leave bytes unused");
  }

  InputFile file;
  uint64_t dataOffset = 0;
  std::map<std::string, Tensor> tensors;
};

} // namespace

std::unique_ptr<Archive> openSafetensors(InputFile file) {
  return std::make_unique<Safetensors>(std::move(file));
}

NamedArrays readSafetensors(InputFile file, Metadata *metadata) {
  Safetensors archive(std::move(file));
  NamedArrays arrays;
  for (const std::string &name : archive.names())
    arrays[name] = within("tensor " + quote(name), [&] { return archive.open(name).read(); });
  if (metadata)
    *metadata = std::move(archive.metadata);
  return arrays;
}

NamedArrays readSafetensors(const std::filesystem::path &path, Metadata *metadata) {
  InputFile file(path);
  return within(path.string(), [&] { return readSafetensors(std::move(file), metadata); });
}

void writeSafetensors(const std::filesystem::path &path, const NamedArrays &arrays,
                      const Metadata &metadata) {
  if (arrays.contains(kMetadata))
    fail(NNC_INVALID_ARGUMENT, "a safetensors file cannot hold a tensor named ", kMetadata);
  json header = json::object();
  if (!metadata.empty())
    header[kMetadata] = metadata;
  std::vector<std::string_view> pieces;
  size_t offset = 0;
  // The widest types go first, which aligns every tensor.
  for (size_t width = sizeof(double); width != 0; width /= 2) {
    for (const auto &[name, array] : arrays) {
      if (sizeOf(array.type) != width)
        continue;
      header[name] = {{"dtype", typeName(array.type)},
                      {"shape", array.shape},
                      {"data_offsets", {offset, offset + array.bytes.size()}}};
      pieces.push_back(asText(array.bytes));
      offset += array.bytes.size();
    }
  }
  std::string text = header.dump();
  text.append(-text.size() % sizeof(double), ' ');
  uint64_t length = text.size();
  if (length > kMaxHeaderBytes)
    fail(NNC_INVALID_ARGUMENT, "cannot write ", path.string(), ": its names take ", length,
         " bytes, and the limit is ", kMaxHeaderBytes);
  pieces.insert(pieces.begin(), {asText(std::as_bytes(std::span(&length, 1))), text});
  writeFile(path, pieces);
}

} // namespace nnc::runtime
