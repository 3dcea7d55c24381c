#include "runtime/core/ManifestTensors.h"

#include "runtime/core/Floats.h"

#include <algorithm>
#include <array>
#include <set>
#include <utility>

namespace nnc::runtime {
namespace {

// In the order of nnc_role and nnc_type.
constexpr std::array kRoles{"input",     "output", "dataset", "parameter", "gradient",
                            "optimizer", "cache",  "control", "state"};
constexpr std::array kTypes{"f32", "f16", "bf16", "i32", "u8"};

void readShape(const Field &field, const Formulas &formulas, TensorSpec &tensor) {
  tensor.bytes = elementBytes(tensor.type);
  for (const Field &axis : field.list()) {
    if (tensor.shape.empty() && axis.isText() && axis.text() == "batch") {
      tensor.shape.push_back(NNC_BATCH);
      tensor.gaps.emplace_back();
      continue;
    }
    Gap &gap = tensor.gaps.emplace_back();
    uint64_t size = tensor.role > NNC_ROLE_DATASET ? axis.number(1) : formulas.read(axis, gap, 1);
    if (tensor.bytes > kMaxBytes / size)
      field.reject("is too large");
    tensor.bytes *= size;
    tensor.shape.push_back(static_cast<int64_t>(size));
  }
  if (std::ranges::none_of(tensor.gaps, [](Gap gap) { return gap.has_value(); }))
    tensor.gaps.clear();
}

TensorSpec readTensor(const Field &field, const Formulas &formulas,
                      std::span<const BufferSpec> buffers) {
  TensorSpec tensor{.name = field["name"].text(),
                    .role = static_cast<nnc_role>(field["role"].oneOf(kRoles)),
                    .type = static_cast<nnc_type>(field["type"].oneOf(kTypes)),
                    .buffer = field["buffer"].index(buffers.size(), "buffers"),
                    .offset = field["offset"].number(0, kMaxBytes)};
  readShape(field["shape"], formulas, tensor);

  const BufferSpec &buffer = buffers[tensor.buffer];
  if (!tensor.fitsIn(buffer))
    field.reject(concat("('", tensor.name, "') does not fit in buffer '", buffer.name, "'"));
  if (tensor.offset % elementBytes(tensor.type) != 0)
    field["offset"].reject("must be a multiple of the element's size");
  if (tensor.role == NNC_ROLE_CONTROL && (tensor.hasRows() || tensor.bytes != 4))
    field.reject("is a control scalar, so it must have 32 bits");
  if (tensor.role == NNC_ROLE_DATASET && !tensor.hasRows())
    field.reject("is a data set, so its shape must start with 'batch'");
  return tensor;
}

/// Buffers are replaced when the batch, the data set or a size that they follow changes, so those
/// can hold nothing that must last. Tensors that share a buffer must not overlap.
void checkSharing(const Field &tensorList, const Variant &variant) {
  std::vector<Field> fields = tensorList.list();
  std::set<std::pair<nnc_role, std::string>> names;
  std::multimap<std::pair<size_t, uint64_t>, size_t> byPlace;
  for (size_t i = 0; i < fields.size(); ++i) {
    const TensorSpec &tensor = variant.tensors[i];
    if (!names.emplace(tensor.role, tensor.name).second)
      fields[i].reject(concat("is a second ", roleName(tensor.role), " named '", tensor.name, "'"));
    if (tensor.role > NNC_ROLE_DATASET && variant.buffers[tensor.buffer].bytesPerRow != 0)
      fields[i].reject("must be in a buffer whose size does not depend on the batch");
    if (tensor.role > NNC_ROLE_DATASET && variant.buffers[tensor.buffer].isSized())
      fields[i].reject("must be in a buffer whose size does not depend on a size");
    byPlace.emplace(std::pair(tensor.buffer, tensor.offset), i);
  }
  const TensorSpec *before = nullptr;
  for (auto [place, i] : byPlace) {
    const TensorSpec &tensor = variant.tensors[i];
    if (before && before->buffer == tensor.buffer &&
        (before->hasRows() || tensor.hasRows() || !before->gaps.empty() || !tensor.gaps.empty() ||
         before->offset + before->bytes > tensor.offset))
      fields[i].reject(concat("('", tensor.name, "') overlaps '", before->name, "'"));
    before = &tensor;
  }
}

size_t readTrained(const Field &field, const TensorSpec &parameter,
                   std::span<const TensorSpec> tensors) {
  size_t index = field.index(tensors.size(), "tensors");
  const TensorSpec &copy = tensors[index];
  if (copy.role != NNC_ROLE_OPTIMIZER || copy.type != parameter.type ||
      copy.shape != parameter.shape)
    field.reject("must be an optimizer tensor of the parameter's type and shape");
  return index;
}

Storage readStorage(const Field &field, const TensorSpec &codes,
                    std::span<const TensorSpec> tensors) {
  constexpr std::array kCodeTypes{"i4", "i8"};
  Storage storage{.bits = 4U << field["type"].oneOf(kCodeTypes),
                  .scales = field["scales"].index(tensors.size(), "tensors")};
  TensorSpec weight{.role = codes.role, .type = NNC_TYPE_U8};
  readShape(field["shape"], Formulas(), weight);
  storage.shape = weight.shape;
  auto groups = static_cast<int64_t>((weight.bytes + kQuantizedGroup - 1) / kQuantizedGroup);
  std::vector<int64_t> shape{groups, static_cast<int64_t>(kQuantizedGroup * storage.bits / 8)};
  if (codes.type != NNC_TYPE_U8 || codes.shape != shape || weight.hasRows())
    field.reject(concat("needs a tensor that is u8 of [", join(shape), "]"));
  const TensorSpec &scales = tensors[storage.scales];
  if (scales.role != NNC_ROLE_PARAMETER || scales.type != NNC_TYPE_F32 ||
      std::cmp_not_equal(scales.elements(), groups))
    field["scales"].reject(concat("must be an f32 parameter of ", groups, " elements"));
  return storage;
}

Bound readBound(const Field &field, const TensorSpec &tensor) {
  Bound bound{.below = field["below"].real(),
              .isLabel = field["use"].text() == "label",
              .count = field["count"].number(0, INT64_MAX),
              .line = field.has("line") ? static_cast<uint32_t>(field["line"].number()) : 0};
  auto width = static_cast<int64_t>(tensor.elements());
  if (!field.has("elements"))
    return bound;
  if (!tensor.gaps.empty())
    field["elements"].reject(
        concat("cannot go with '", tensor.name, "', which has run-time sizes"));
  bound.elements.emplace();
  for (const Field &item : field["elements"].list()) {
    std::vector<Field> parts = item.list();
    if (parts.size() != 3)
      item.reject("must have three items: a first position, a count and a step");
    Bound::Elements elements{.first = static_cast<int64_t>(parts[0].number()),
                             .count = static_cast<int64_t>(parts[1].number(1)),
                             .step = parts[2].word()};
    int64_t last = elements.first + (elements.count - 1) * elements.step;
    if (last < 0 || std::max(elements.first, last) >= width || elements.count > width)
      item.reject(concat("does not lie in the ", width, " elements of '", tensor.name, "'"));
    bound.elements->push_back(elements);
  }
  return bound;
}

} // namespace

BufferSpec readBuffer(const Field &field, size_t buffers, const Formulas &formulas) {
  BufferSpec buffer{.name = field["name"].text()};
  buffer.bytes = formulas.read(field["bytes"], buffer.bytesGap, 0, kMaxBytes);
  buffer.bytesPerRow = formulas.read(field["bytes_per_row"], buffer.bytesPerRowGap, 0, UINT32_MAX);
  if (field.has("overlap"))
    buffer.overlap = {.buffer = field["overlap"]["buffer"].index(buffers, "buffers"),
                      .bytes = field["overlap"]["bytes"].number(0, kMaxBytes),
                      .bytesPerRow = field["overlap"]["bytes_per_row"].number(0, UINT32_MAX)};
  return buffer;
}

void readTensors(const Field &list, const Formulas &formulas, uint64_t initialBytes,
                 Variant &variant) {
  std::vector<Field> fields = list.list();
  for (const Field &field : fields)
    variant.tensors.push_back(readTensor(field, formulas, variant.buffers));
  checkSharing(list, variant);
  for (size_t i = 0; TensorSpec &tensor : variant.tensors) {
    const Field &field = fields[i++];
    variant.buffers[tensor.buffer].holdsDataset |= tensor.role == NNC_ROLE_DATASET;
    if (tensor.role == NNC_ROLE_PARAMETER && field.has("trained"))
      tensor.trained = readTrained(field["trained"], tensor, variant.tensors);
    if (tensor.role == NNC_ROLE_PARAMETER && field.has("storage"))
      tensor.storage = readStorage(field["storage"], tensor, variant.tensors);
    if (tensor.role > NNC_ROLE_DATASET && field.has("initial"))
      tensor.initial = field["initial"].number(0, kMaxBytes);
    if (tensor.initial && (tensor.hasRows() || *tensor.initial + tensor.bytes > initialBytes))
      field["initial"].reject("must leave room for the tensor in the file of initial values");
  }
}

void readBounds(const Field &list, Variant &variant) {
  for (const Field &field : list.list())
    for (TensorSpec &tensor : variant.tensors)
      if (tensor.isData() && tensor.name == field["input"].text())
        tensor.bounds.push_back(readBound(field, tensor));
}

const char *roleName(nnc_role role) {
  return static_cast<size_t>(role) < kRoles.size() ? kRoles[role] : "such role";
}

uint64_t elementBytes(nnc_type type) {
  constexpr std::array<uint64_t, kTypes.size()> kBytes{4, 2, 2, 4, 1};
  return kBytes[type];
}

} // namespace nnc::runtime
