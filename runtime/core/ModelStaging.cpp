// A second data set, which the host fills while the device trains on the first.
#include "runtime/core/Model.h"

#include <algorithm>
#include <array>
#include <utility>

namespace nnc::runtime {
namespace {

constexpr std::array kSwappedWords{"rows", "shuffle", "cursor"};

} // namespace

void Model::startStaging() {
  spare.words = device.allocate(kBufferAlignment);
  std::vector<Copy> copies;
  nnc_buffer from{.handle = spare.words->place.handle, .size = sizeof(uint32_t)};
  for (const char *word : kSwappedWords) {
    if (std::optional<size_t> index = findTensor(NNC_ROLE_CONTROL, word))
      copies.push_back({.from = from, .to = placeOf(*index)});
    from.offset += from.size;
  }
  spare.setWords = device.recordCopies(copies);
  spare.uploader = device.createUploader();
}

void Model::stageDataset(uint32_t rows, bool shuffle) {
  checkDatasetRows(rows);
  if (!spare.uploader)
    startStaging();
  spare.rows = 0;
  auto isEmpty = [](const auto &copies) { return copies.empty(); };
  bool hasOtherShapes = std::exchange(spare.shapes, datasetShapesNow()) != datasetShapesNow();
  if ((rows > spare.capacity || hasOtherShapes) && !std::ranges::all_of(spare.buffers, isEmpty))
    dropSpareBuffers();
  spare.capacity = std::max(spare.capacity, rows);
  try {
    for (size_t i = 0; i < buffers.size(); ++i)
      if (variant.buffers[i].holdsDataset && spare.buffers[i].empty())
        spare.buffers[i].push_back(
            allocate(variant.buffers[i], bufferBytes(variant.buffers[i], spare.capacity)));
  } catch (const Error &) {
    // So that the host can try a smaller set.
    dropSpareBuffers();
    throw;
  }
  checks.weightsMayAnswer = true;
  spare.rows = rows;
  spare.shuffle = shuffle;
  spare.written.assign(variant.tensors.size(), false);
}

void Model::dropSpareBuffers() {
  dropRecordings();
  for (size_t i = 0; i < buffers.size(); ++i)
    release(variant.buffers[i], spare.buffers[i]);
  spare.capacity = 0;
}

void Model::writeStaged(std::string_view name, std::span<const std::byte> data) {
  if (spare.rows == 0)
    fail(NNC_INVALID_ARGUMENT, "no data set is staged; call nnc_model_stage_dataset first");
  checkDatasetShapes(spare.shapes);
  std::optional<size_t> index = findTensor(NNC_ROLE_DATASET, name);
  if (!index)
    fail(NNC_INVALID_ARGUMENT, "the model has no dataset '", name, "'");
  const TensorSpec &tensor = variant.tensors[*index];
  if (uint64_t size = tensor.bytes * spare.rows; size != data.size())
    fail(NNC_INVALID_ARGUMENT, "the staged dataset '", name, "' has ", size, " bytes, not ",
         data.size());
  if (checks.areOn)
    checkData(variant, name, data, /*forTraining=*/true);
  if (!data.empty())
    spare.uploader->write(*spare.buffers[tensor.buffer].front(), tensor.offset, data);
  spare.written[*index] = true;
}

void Model::swapDataset() {
  if (spare.rows == 0)
    fail(NNC_INVALID_ARGUMENT, "no data set is staged; call nnc_model_stage_dataset first");
  for (size_t i = 0; const TensorSpec &tensor : variant.tensors) {
    if (!spare.written[i++] && tensor.role == NNC_ROLE_DATASET)
      fail(NNC_INVALID_ARGUMENT, "the staged dataset '", tensor.name, "' has not been written");
    if (bound[tensor.buffer] && tensor.role == NNC_ROLE_DATASET)
      fail(NNC_INVALID_ARGUMENT, "the dataset '", tensor.name,
           "' is bound to a buffer of the host's");
  }

  std::array<uint32_t, kSwappedWords.size()> words{spare.rows, spare.shuffle, 0};
  spare.uploader->write(*spare.words, 0, std::as_bytes(std::span(words)));
  spare.setWords->submit();
  spare.uploader->retire();

  outdatePasses();
  datasetRows = std::exchange(spare.rows, 0);
  std::swap(datasetCapacity, spare.capacity);
  std::swap(recordings, spare.recordings);
  std::swap(datasetShapes, spare.shapes);
  for (size_t i = 0; i < buffers.size(); ++i)
    if (variant.buffers[i].holdsDataset)
      std::swap(buffers[i], spare.buffers[i]);
  for (size_t i = 0; i < writtenRows.size(); ++i)
    if (variant.tensors[i].role == NNC_ROLE_DATASET)
      writtenRows[i] = datasetRows;
}

} // namespace nnc::runtime
