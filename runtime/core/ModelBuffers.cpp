// A model's own memory on the device.
#include "runtime/core/Model.h"

#include <algorithm>

namespace nnc::runtime {
namespace {

/// A range of a buffer, which it keeps alive.
struct Part final : Region {
  Part(const nnc_buffer &place, std::shared_ptr<Buffer> whole)
      : Region(place), whole(std::move(whole)) {}

  std::shared_ptr<Buffer> whole;
};

} // namespace

std::shared_ptr<Buffer> Model::allocate(const BufferSpec &spec, uint64_t bytes) {
  std::shared_ptr<Buffer> made =
      within(concat("cannot allocate ", bytes, " bytes for '", spec.name, "'"), [&] {
        if (bytes > facts.maxBufferBytes)
          fail(NNC_OUT_OF_MEMORY, "a buffer on ", facts.name, " holds at most ",
               facts.maxBufferBytes);
        return device.allocate(bytes);
      });
  if (poison)
    made->fill(0xFF);
  (spec.holdsDataset ? info.dataset_bytes : info.device_bytes) += made->place.size;
  return made;
}

void Model::release(const BufferSpec &spec, std::vector<std::shared_ptr<Buffer>> &copies) {
  for (const auto &copy : copies)
    (spec.holdsDataset ? info.dataset_bytes : info.device_bytes) -= copy->place.size;
  copies.clear();
}

bool Model::holdsTensor(size_t index) const {
  return std::ranges::count(variant.tensors, index, &TensorSpec::buffer) != 0;
}

// Other sizes would move the place, with no new allocation.
std::optional<nnc_buffer> Model::placeInOverlap(size_t index) const {
  constexpr uint64_t kCacheLine = 128;
  const BufferSpec &spec = variant.buffers[index];
  if (!spec.overlap || !facts.bindsOverlaps || !sizing.sizes.empty())
    return std::nullopt;
  auto [other, most, perRow] = *spec.overlap;
  uint64_t end = bufferBytes(variant.buffers[other], capacity(other));
  uint64_t start = end - std::min({end, most, perRow * capacity(other)});
  uint64_t alignment = std::max<uint64_t>(facts.bufferAlignment, kCacheLine);
  nnc_buffer place{.offset = (start + alignment - 1) / alignment * alignment,
                   .size = bufferBytes(spec, capacity(index))};
  if (holdsTensor(index) || holdsTensor(other) || !growsWithBatch(variant.buffers[other]) ||
      place.offset + place.size > facts.maxBufferBytes)
    return std::nullopt;
  return place;
}

uint64_t Model::bytesToAllocate(size_t index) const {
  uint64_t bytes = bufferBytes(variant.buffers[index], capacity(index));
  for (size_t other = 0; other < variant.buffers.size(); ++other)
    if (const std::optional<Overlap> &overlap = variant.buffers[other].overlap;
        overlap && overlap->buffer == index)
      if (std::optional<nnc_buffer> place = placeInOverlap(other))
        bytes = std::max(bytes, place->offset + place->size);
  return bytes;
}

std::span<const std::shared_ptr<Buffer>> Model::buffer(size_t index) {
  const BufferSpec &spec = variant.buffers[index];
  size_t copies = holdsTensor(index) && growsWithBatch(spec) ? batchCopies : 1;
  while (buffers[index].size() < copies)
    buffers[index].push_back(allocate(spec, bytesToAllocate(index)));
  return buffers[index];
}

std::shared_ptr<Region> Model::region(size_t index, uint64_t round) {
  if (bound[index] || parts[index])
    return bound[index] ? bound[index] : parts[index];
  const std::optional<Overlap> &overlap = variant.buffers[index].overlap;
  if (std::optional<nnc_buffer> place = placeInOverlap(index); place && overlap) {
    std::shared_ptr<Buffer> whole = buffer(overlap->buffer).front();
    place->handle = whole->place.handle;
    return parts[index] = std::make_shared<Part>(*place, whole);
  }
  auto copies = buffer(index);
  return copies[round % copies.size()];
}

void Model::dropRecordings() {
  device.wait();
  recordings.clear();
  spare.recordings.clear();
}

void Model::dropBuffersWithRows(bool dataset) {
  dropRecordings();
  outdatePasses();
  if (!dataset) {
    noteResize();
    std::ranges::fill(parts, nullptr);
  }
  for (size_t i = 0; i < buffers.size(); ++i) {
    const BufferSpec &spec = variant.buffers[i];
    if (dataset ? !spec.holdsDataset : !growsWithBatch(spec))
      continue;
    release(spec, buffers[i]);
    release(spec, spare.buffers[i]);
    bound[i].reset();
  }
  for (size_t i = 0; i < writtenRows.size(); ++i)
    if (buffers[variant.tensors[i].buffer].empty()) {
      writtenRows[i] = 0;
      checks.tensors[i].isLocated = false;
    }
}

} // namespace nnc::runtime
