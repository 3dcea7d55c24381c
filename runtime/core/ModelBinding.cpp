// What a host shares with a model: its buffers, the model's buffers, and its commands.
#include "runtime/core/Model.h"

#include <algorithm>

namespace nnc::runtime {
namespace {

/// The first `bytes` of the host's range.
nnc_buffer checkRange(const nnc_buffer &place, uint64_t bytes, uint32_t alignment) {
  if (place.handle == 0)
    fail(NNC_INVALID_ARGUMENT, "its handle is 0");
  if (place.offset % alignment != 0)
    fail(NNC_INVALID_ARGUMENT, "its offset, ", place.offset, ", is no multiple of ", alignment);
  if (place.size < bytes)
    fail(NNC_INVALID_ARGUMENT, "it needs ", bytes, " bytes, not ", place.size);
  return {.handle = place.handle, .offset = place.offset, .size = bytes};
}

} // namespace

void Pass::encode(void *commands) {
  if (layout.expired())
    fail(NNC_INVALID_ARGUMENT, "the pass is outdated: its model was resized, given other sizes or "
                               "another data set, or destroyed");
  if (!batchSource)
    model->checkBatch(*entry);
  model->checkRun(*entry);
  isRecorded = true;
  for (const auto &part : parts)
    part->encode(commands);
  model->noteRun(*entry, batchSource.has_value());
}

void Model::bind(nnc_role role, std::string_view name, const nnc_buffer *place) {
  size_t index = tensorIndex(role, name);
  const TensorSpec &tensor = variant.tensors[index];
  within(concat("cannot bind the ", roleName(role), " '", name, "'"), [&] {
    if (role == NNC_ROLE_CONTROL && name == "batch")
      return bindBatch(place);
    if (role > NNC_ROLE_DATASET || tensor.offset != 0 ||
        std::ranges::count(variant.tensors, tensor.buffer, &TensorSpec::buffer) != 1)
      fail(NNC_INVALID_ARGUMENT,
           "it must stay in the model's buffer, which nnc_model_locate finds");

    std::shared_ptr<Region> borrowed;
    if (place) {
      uint64_t bytes =
          bufferBytes(variant.buffers[tensor.buffer],
                      role == NNC_ROLE_DATASET ? datasetRows : capacity(tensor.buffer));
      if (bytes > facts.maxBufferBytes)
        fail(NNC_INVALID_ARGUMENT, "it has ", bytes, " bytes, and a buffer on ", facts.name,
             " holds at most ", facts.maxBufferBytes);
      borrowed = device.borrow(checkRange(*place, bytes, facts.bufferAlignment));
    }
    dropRecordings();
    bound[tensor.buffer] = std::move(borrowed);
    if (checks.forwardRows != 0 && isReadByForward(index))
      loseForward("an input was bound anew");
    checks.tensors[index].source = nullptr;
    checks.lossIsDue = false;
  });
}

void Model::bindBatch(const nnc_buffer *place) {
  nnc_buffer word = place ? checkRange(*place, sizeof(batch), sizeof(batch)) : nnc_buffer{};
  // This also waits for the last copy.
  writeControl("batch", batch);
  batchCopy = place ? recordBatchCopy(word) : nullptr;
  boundBatch = word;
}

std::unique_ptr<Recording> Model::recordBatchCopy(const nnc_buffer &from) {
  Copy copy{.from = from, .to = placeOf(tensorIndex(NNC_ROLE_CONTROL, "batch"))};
  return device.recordCopies({&copy, 1});
}

nnc_buffer Model::locate(nnc_role role, std::string_view name) {
  size_t index = tensorIndex(role, name);
  const TensorSpec &tensor = variant.tensors[index];
  uint32_t rows = !tensor.hasRows()          ? 1
                  : role == NNC_ROLE_DATASET ? datasetRows
                                             : capacity(tensor.buffer);
  nnc_buffer place = placeOf(index, rows);
  if (!bound[tensor.buffer])
    writtenRows[index] = rows;
  checks.tensors[index].isLocated = true;
  checks.weightsMayAnswer |= role == NNC_ROLE_PARAMETER;
  return place;
}

nnc_buffer Model::placeOf(size_t index, uint32_t rows) {
  const TensorSpec &tensor = variant.tensors[index];
  nnc_buffer place = region(tensor.buffer)->place;
  return {
      .handle = place.handle, .offset = place.offset + tensor.offset, .size = tensor.bytes * rows};
}

Pass Model::createPass(std::string_view entryName) {
  const EntrySpec &spec = entry(entryName);
  if (spec.name == "init" && initialValues)
    fail(NNC_INVALID_ARGUMENT, "this model's 'init' copies imported weights from the host, so it "
                               "cannot be a pass; run it");
  lastEntry = nullptr; // A pass may be recorded at any batch.
  checkInputs(spec);
  scanWrittenData(spec);
  checkRateAhead(spec);
  Pass pass = recordPass(spec, batchCopy ? std::optional(boundBatch) : std::nullopt);
  hasMadePasses = true;
  startTraining(spec);
  return pass;
}

/// Never the entry's loop: the batch may be empty by the time that the commands run.
Pass Model::recordPass(const EntrySpec &spec, const std::optional<nnc_buffer> &batchSource) {
  Pass pass{.layout = layout, .model = this, .entry = &spec, .batchSource = batchSource};
  for (const TensorSpec &tensor : variant.tensors)
    pass.bindings.push_back(bound[tensor.buffer]);
  kernels.load(spec.dispatches);
  for (const DispatchSpec &dispatch : spec.dispatches) {
    pass.kernelsAndBuffers.push_back(kernels[dispatch.kernel]);
    for (size_t index : dispatch.buffers)
      pass.kernelsAndBuffers.push_back(region(index));
  }
  if (batchSource) {
    pass.kernelsAndBuffers.push_back(
        region(variant.tensors[tensorIndex(NNC_ROLE_CONTROL, "batch")].buffer));
    pass.parts.push_back(recordBatchCopy(*batchSource));
  }
  if (!spec.dispatches.empty())
    pass.parts.push_back(record(spec.dispatches, 1));
  refreshCaches();
  device.wait();
  return pass;
}

} // namespace nnc::runtime
