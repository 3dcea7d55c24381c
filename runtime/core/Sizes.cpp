#include "runtime/core/Sizes.h"

#include <algorithm>
#include <set>

namespace nnc::runtime {
namespace {

/// A host may refuse more.
constexpr uint64_t kMaxLaunches = 1 << 20;

std::set<size_t> allBuffersOf(const Variant &variant, const EntrySpec &entry) {
  std::set<size_t> used;
  for (const DispatchSpec &dispatch : entry.dispatches)
    used.insert(dispatch.buffers.begin(), dispatch.buffers.end());
  if (entry.loop)
    used.insert(entry.loop->dispatch.buffers.begin(), entry.loop->dispatch.buffers.end());
  for (const std::vector<size_t> *tensors : {&entry.reads, &entry.writes})
    for (size_t index : *tensors)
      used.insert(variant.tensors[index].buffer);
  return used;
}

/// Those that grow with the batch.
std::set<size_t> buffersOf(const Variant &variant, const EntrySpec &entry) {
  std::set<size_t> used = allBuffersOf(variant, entry);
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

void fillGaps(TensorSpec &tensor, const Sizing &sizing) {
  if (tensor.gaps.empty())
    return;
  tensor.bytes = elementBytes(tensor.type);
  for (size_t axis = tensor.hasRows(); axis < tensor.shape.size(); ++axis) {
    sizing.fill(tensor.shape[axis], tensor.gaps[axis], kMaxBytes);
    auto size = static_cast<uint64_t>(std::max<int64_t>(tensor.shape[axis], 1));
    tensor.shape[axis] = static_cast<int64_t>(size);
    tensor.bytes = tensor.bytes > kMaxBytes / size ? kMaxBytes : tensor.bytes * size;
  }
}

void fillGaps(DispatchSpec &dispatch, const Sizing &sizing) {
  sizing.fill(dispatch.grid.fixed, dispatch.grid.fixedGap, INT32_MAX);
  sizing.fill(dispatch.grid.perBlock, dispatch.grid.perBlockGap, INT32_MAX);
  for (Amount *amount : {&dispatch.bytes, &dispatch.flops}) {
    sizing.fill(amount->fixed, amount->fixedGap, INT64_MAX);
    sizing.fill(amount->perRow, amount->perRowGap, INT64_MAX);
  }
  if (dispatch.repeat)
    sizing.fill(dispatch.repeat->times, dispatch.repeat->timesGap, INT32_MAX);
}

} // namespace

void fillGaps(Variant &variant, const Sizing &sizing) {
  sizing.fill(variant.maxBatch, variant.maxBatchGap, INT32_MAX);
  for (BufferSpec &buffer : variant.buffers) {
    sizing.fill(buffer.bytes, buffer.bytesGap, kMaxBytes);
    sizing.fill(buffer.bytesPerRow, buffer.bytesPerRowGap, kMaxBytes);
  }
  for (TensorSpec &tensor : variant.tensors)
    fillGaps(tensor, sizing);
  for (EntrySpec &entry : variant.entries) {
    sizing.fill(entry.maxBatch, entry.maxBatchGap, INT32_MAX);
    for (DispatchSpec &dispatch : entry.dispatches)
      fillGaps(dispatch, sizing);
  }
}

bool growsWithBatch(const BufferSpec &spec) { return spec.bytesPerRow != 0 && !spec.holdsDataset; }

uint64_t bufferBytes(const BufferSpec &spec, uint32_t rows) {
  constexpr uint64_t kBeyondAnyDevice = uint64_t{1} << 62;
  if (rows != 0 && spec.bytesPerRow > kBeyondAnyDevice / rows)
    return kBeyondAnyDevice;
  uint64_t bytes = spec.bytes + spec.bytesPerRow * rows;
  return std::max<uint64_t>((bytes + kBufferAlignment - 1) / kBufferAlignment, 1) *
         kBufferAlignment;
}

uint32_t fastestGrid(const Grid &grid, uint32_t rows, const DeviceFacts &facts) {
  uint64_t blocks = (rows + grid.blockRows - 1) / grid.blockRows;
  uint64_t fast = std::min(grid.fixed + grid.perBlock * blocks, grid.perUnit * facts.units);
  return std::clamp<uint64_t>(fast, 1, facts.maxWorkgroups);
}

uint32_t batchLimit(const Variant &variant, const EntrySpec &entry, const DeviceFacts &facts) {
  auto isTooLarge = [&](size_t index) {
    const BufferSpec &spec = variant.buffers[index];
    return spec.isSized() && bufferBytes(spec, 1) > facts.maxBufferBytes;
  };
  if (entry.maxBatch == 0 || countLaunches(entry.dispatches) > kMaxLaunches ||
      std::ranges::any_of(allBuffersOf(variant, entry), isTooLarge))
    return 0;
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
