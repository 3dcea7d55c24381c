#include "runtime/core/Sizes.h"

#include <algorithm>
#include <set>

namespace nnc::runtime {
namespace {

/// Those that grow with the batch.
std::set<size_t> buffersOf(const Variant &variant, const EntrySpec &entry) {
  std::set<size_t> used;
  for (const DispatchSpec &dispatch : entry.dispatches)
    used.insert(dispatch.buffers.begin(), dispatch.buffers.end());
  if (entry.loop)
    used.insert(entry.loop->dispatch.buffers.begin(), entry.loop->dispatch.buffers.end());
  for (const std::vector<size_t> *tensors : {&entry.reads, &entry.writes})
    for (size_t index : *tensors)
      used.insert(variant.tensors[index].buffer);
  std::erase_if(used, [&](size_t index) { return !growsWithBatch(variant.buffers[index]); });
  return used;
}

bool hasRows(const Variant &variant, const EntrySpec &entry) {
  auto isBatch = [&](size_t index) {
    return variant.tensors[index].role == NNC_ROLE_CONTROL &&
           variant.tensors[index].name == "batch";
  };
  return std::ranges::any_of(entry.reads, isBatch) || !buffersOf(variant, entry).empty();
}

} // namespace

bool growsWithBatch(const BufferSpec &spec) { return spec.bytesPerRow != 0 && !spec.holdsDataset; }

uint64_t bufferBytes(const BufferSpec &spec, uint32_t rows) {
  uint64_t bytes = spec.bytes + spec.bytesPerRow * rows;
  return std::max<uint64_t>((bytes + kBufferAlignment - 1) / kBufferAlignment, 1) *
         kBufferAlignment;
}

uint32_t batchLimit(const Variant &variant, const EntrySpec &entry, const DeviceFacts &facts) {
  uint64_t limit = hasRows(variant, entry) ? entry.maxBatch : INT32_MAX;
  uint64_t room = facts.maxBufferBytes / kBufferAlignment * kBufferAlignment;
  for (size_t index : buffersOf(variant, entry)) {
    const BufferSpec &spec = variant.buffers[index];
    limit = std::min(limit, (room - std::min(room, spec.bytes)) / spec.bytesPerRow);
  }
  return limit;
}

uint64_t bytesPerRow(const Variant &variant, const EntrySpec &entry) {
  uint64_t bytes = 0;
  for (size_t index : buffersOf(variant, entry))
    bytes += variant.buffers[index].bytesPerRow;
  return bytes;
}

uint32_t largestBatch(const Variant &variant, const DeviceFacts &facts) {
  std::optional<uint32_t> most;
  for (const EntrySpec &entry : variant.entries)
    if (hasRows(variant, entry))
      most = std::max(most.value_or(0), batchLimit(variant, entry, facts));
  return most.value_or(variant.maxBatch);
}

std::vector<uint32_t> rowLimits(const Variant &variant, const DeviceFacts &facts) {
  std::vector<uint32_t> limits(variant.buffers.size());
  for (const EntrySpec &entry : variant.entries) {
    uint32_t limit = batchLimit(variant, entry, facts);
    for (size_t index : buffersOf(variant, entry))
      limits[index] = std::max(limits[index], limit);
  }
  // A host can still write an input that no entry reads.
  std::ranges::replace(limits, 0U, uint32_t{INT32_MAX});
  return limits;
}

} // namespace nnc::runtime
