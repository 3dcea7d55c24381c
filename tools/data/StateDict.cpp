// The archive has FOLDER/data.pkl, in which each tensor is a view of some FOLDER/data/KEY.
#include "tools/data/StateDict.h"

#include "tools/data/Elements.h"
#include "tools/data/Limits.h"
#include "tools/data/Pickle.h"
#include "tools/data/Text.h"

#include <algorithm>
#include <cstring>
#include <set>

namespace nnc::runtime {
namespace {

using Kind = Pickled::Kind;
using Items = std::span<const Pickled *const>;

constexpr std::string_view kPickle = "/data.pkl";
constexpr uint64_t kMaxPickleBytes = 64 << 20;

auto findPickle(const Zip &zip) {
  return std::ranges::find_if(zip.entries,
                              [](const auto &each) { return each.first.ends_with(kPickle); });
}

/// Empty unless `value` is a call of that function.
Items argumentsOf(const Pickled &value, std::string_view function) {
  bool isIt = value.kind == Kind::Call && value.items[0]->text == function;
  return isIt ? Items(value.items[1]->items) : Items();
}

/// Its storage, offset, sizes and strides; empty for anything but a dense tensor.
Items partsOfTensor(const Pickled &value) {
  Items parameter = argumentsOf(value, "torch._utils._rebuild_parameter");
  Items parts =
      argumentsOf(parameter.empty() ? value : *parameter[0], "torch._utils._rebuild_tensor_v2");
  return parts.size() >= 4 ? parts : Items();
}

size_t countTensors(const Pickled &dict) {
  size_t count = 0;
  for (size_t i = 0; i < dict.pairs.size(); i += 2)
    count += dict.pairs[i]->kind == Kind::Text && !partsOfTensor(*dict.pairs[i + 1]).empty();
  return count;
}

const Pickled &findStateDict(const Pickled &root) {
  std::vector<std::string> keys;
  const Pickled *found = &root;
  std::set<const Pickled *> seen;
  for (size_t i = 0; i < root.pairs.size(); i += 2)
    if (const Pickled *value = root.pairs[i + 1];
        seen.insert(value).second && countTensors(*value)) {
      keys.push_back(root.pairs[i]->text);
      found = value;
    }
  if (keys.size() > 1)
    fail(NNC_INVALID_ARGUMENT, "it holds several state dicts, ", quoteSome(keys),
         "; save one alone");
  if (!countTensors(*found))
    fail(NNC_INVALID_ARGUMENT,
         "it holds no state dict; save model.state_dict(), and not the model");
  return *found;
}

void require(bool sound) {
  if (!sound)
    fail(NNC_INVALID_ARGUMENT, "its description is damaged");
}

int64_t sizeIn(const Pickled *value) {
  require(value->kind == Kind::Integer && value->number >= 0);
  return value->number;
}

Type typeOf(const Pickled &storageClass) {
  static const std::map<std::string, Type> kTypes{
      {"Float", Type::f32}, {"Half", Type::f16},    {"BFloat16", Type::bf16}, {"Double", Type::f64},
      {"Long", Type::i64},  {"Int", Type::i32},     {"Short", Type::i16},     {"Char", Type::i8},
      {"Byte", Type::u8},   {"Bool", Type::boolean}};
  for (const auto &[name, type] : kTypes)
    if (storageClass.text == "torch." + name + "Storage")
      return type;
  fail(NNC_INVALID_ARGUMENT, "the type ", quote(storageClass.text), " is not supported");
}

class TensorReader {
public:
  TensorReader(const Zip &zip, std::string folder) : zip(zip), folder(std::move(folder)) {}

  Array read(Items parts) {
    require(parts[0]->kind == Kind::Persistent && parts[0]->items[0]->items.size() >= 3);
    Items id = parts[0]->items[0]->items, sizes = parts[2]->items;
    require(sizes.size() <= kMaxAxes && sizes.size() == parts[3]->items.size());
    Shape shape, strides;
    std::ranges::transform(sizes, std::back_inserter(shape), sizeIn);
    std::ranges::transform(parts[3]->items, std::back_inserter(strides), sizeIn);
    const Array &storage = load(id[2]->text, typeOf(*id[1]));
    spend(countElements(shape) * sizeOf(storage.type));
    Array tensor = allocate(storage.type, shape);
    if (tensor.size() == 0)
      return tensor;
    auto last = static_cast<double>(sizeIn(parts[1]));
    for (size_t axis = 0; axis < shape.size(); ++axis)
      last += static_cast<double>(shape[axis] - 1) * static_cast<double>(strides[axis]);
    require(last < static_cast<double>(storage.size()));
    std::byte *to = tensor.bytes.data();
    gather(to, storage, sizeIn(parts[1]), shape, strides);
    return tensor;
  }

private:
  /// Views and tied weights can make much of few bytes.
  void spend(uint64_t bytes) { checkUnpackedSize(zip.size(), spent += bytes); }

  const Array &load(const std::string &key, Type type) {
    if (auto known = storages.find(key); known != storages.end()) {
      require(known->second.type == type);
      return known->second;
    }
    auto entry = zip.entries.find(folder + "/data/" + key);
    require(entry != zip.entries.end());
    std::unique_ptr<Stream> stream = zip.open(entry->second);
    spend(entry->second.bytes);
    Shape count{static_cast<int64_t>(entry->second.bytes / sizeOf(type))};
    return storages[key] = readElements(*stream, {.type = type, .shape = count});
  }

  static void gather(std::byte *&to, const Array &storage, int64_t first,
                     std::span<const int64_t> shape, std::span<const int64_t> strides) {
    if (shape.empty() || (shape.size() == 1 && strides[0] == 1)) {
      to = std::ranges::copy(storage.rows(first, shape.empty() ? 1 : shape[0]), to).out;
      return;
    }
    for (int64_t i = 0; i < shape[0]; ++i)
      gather(to, storage, first + i * strides[0], shape.subspan(1), strides.subspan(1));
  }

  const Zip &zip;
  std::string folder;
  std::map<std::string, Array> storages;
  uint64_t spent = 0;
};

} // namespace

bool isFromPyTorch(const Zip &zip) { return findPickle(zip) != zip.entries.end(); }

NamedArrays readStateDict(const Zip &zip) {
  const auto &[path, entry] = *findPickle(zip);
  std::string folder = path.substr(0, path.size() - kPickle.size());
  if (entry.bytes > kMaxPickleBytes)
    fail(NNC_INVALID_ARGUMENT, "its pickle has ", entry.bytes, " bytes, and the limit is ",
         kMaxPickleBytes);
  if (auto order = zip.entries.find(folder + "/byteorder");
      order != zip.entries.end() && zip.open(order->second)->readText(6) != "little")
    fail(NNC_INVALID_ARGUMENT, "it was saved on a big-endian machine");
  Pickle pickle(zip.open(entry)->readText(entry.bytes));
  const Pickled &dict = findStateDict(pickle.root());
  TensorReader reader(zip, folder);
  NamedArrays arrays;
  for (size_t i = 0; i < dict.pairs.size(); i += 2) {
    const std::string &name = dict.pairs[i]->text;
    if (Items parts = partsOfTensor(*dict.pairs[i + 1]); !parts.empty() && !arrays.contains(name))
      arrays[name] = within("tensor " + quote(name), [&] { return reader.read(parts); });
  }
  return arrays;
}

} // namespace nnc::runtime
