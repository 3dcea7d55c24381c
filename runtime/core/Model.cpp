#include "runtime/core/Model.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

namespace nnc::runtime {

Model::Model(Device &device, const DeviceFacts &facts, const Manifest &manifest, Variant &variant,
             Sizing sizing, const nnc_model_desc &desc)
    : device(device), facts(facts), formulas(manifest.formulas),
      initialValues(manifest.initial.get()), variant(variant), sizing(std::move(sizing)),
      forcedWorkgroups(desc.workgroups), poison(desc.poison), writtenRows(variant.tensors.size()),
      buffers(variant.buffers.size()), parts(variant.buffers.size()), bound(variant.buffers.size()),
      kernels(device, manifest.files, variant, desc),
      spare{.buffers = Buffers(variant.buffers.size())} {
  if (forcedWorkgroups > facts.maxWorkgroups)
    fail(NNC_INVALID_ARGUMENT, "the device runs at most ", facts.maxWorkgroups, " workgroups, not ",
         forcedWorkgroups);

  info.variant = variant.name.c_str();
  info.precision = variant.precision.c_str();
  checkFilled();
  findLimits();
  startChecks(desc);

  resize(std::max(desc.max_batch, 1U));
  writeSizes();
  writeControl("seed", desc.seed);
  writeControl("rows", 0);
  writeControl("shuffle", 0);
  if (findEntry("init"))
    run("init", 1);
  device.wait();
}

Model::~Model() {
  try {
    device.wait();
  } catch (const Error &) { // NOLINT(bugprone-empty-catch): a device that failed is idle too.
  }
}

void Model::setBatch(uint32_t rows) {
  if (rows == 0 || rows > maxBatch)
    fail(NNC_INVALID_ARGUMENT, "the batch must have from 1 to ", maxBatch, " rows, not ", rows);
  writeControl("batch", rows);
  batch = rows;
}

void Model::resize(uint32_t rows) {
  if (uint32_t most = largestBatch(variant, facts); rows == 0 || rows > most)
    fail(NNC_INVALID_ARGUMENT, "a batch of this model on ", facts.name, atSizes(),
         " must have from 1 to ", most, " rows, not ", rows);
  dropBuffersWithRows(/*dataset=*/false);
  maxBatch = rows;
  setBatch(rows);
}

void Model::checkDatasetRows(uint32_t rows) const {
  if (rows == 0 || rows > INT32_MAX)
    fail(NNC_INVALID_ARGUMENT, "a data set must have from 1 to ", INT32_MAX, " rows, not ", rows);
  for (const TensorSpec &tensor : variant.tensors)
    if (tensor.role == NNC_ROLE_DATASET && tensor.elements() * rows > INT32_MAX)
      fail(NNC_INVALID_ARGUMENT, rows, " rows of '", tensor.name, "' are more than the ", INT32_MAX,
           " elements that a kernel can address");
}

void Model::setDataset(uint32_t rows, bool shuffle) {
  checkDatasetRows(rows);
  dropBuffersWithRows(/*dataset=*/true);
  checks.weightsMayAnswer = true;
  datasetRows = datasetCapacity = rows;
  datasetShapes = datasetShapesNow();
  spare.rows = spare.capacity = 0;
  writeControl("rows", rows);
  writeControl("shuffle", shuffle);
  writeControl("cursor", 0);
}

void Model::write(nnc_role role, std::string_view name, std::span<const std::byte> data) {
  bool hasOwnCall =
      name == "batch" || name == "rows" || name == "shuffle" || name.starts_with("size.");
  if (role == NNC_ROLE_OUTPUT || role == NNC_ROLE_CACHE || (role == NNC_ROLE_CONTROL && hasOwnCall))
    fail(NNC_INVALID_ARGUMENT, "the host cannot write the ", roleName(role), " '", name, "'");
  size_t index = tensorOfSize(role, name, data.size());
  if (role == NNC_ROLE_CONTROL && name == "cursor") {
    uint32_t cursor = 0;
    std::memcpy(&cursor, data.data(), sizeof(cursor));
    if (cursor != 0 && cursor >= datasetRows)
      fail(NNC_INVALID_ARGUMENT, "'cursor' is ", cursor, ", but the data set has only ",
           datasetRows, " rows");
  }
  checkWrite(index, data);
  const TensorSpec &tensor = variant.tensors[index];
  for (const auto &copy : buffer(tensor.buffer))
    if (!data.empty())
      copy->write(tensor.offset, data);
  writtenRows[index] = std::max(writtenRows[index], rowsOf(tensor));
  if (const TensorSpec *copy = tensor.trained ? &variant.tensors[*tensor.trained] : nullptr)
    buffer(copy->buffer).front()->write(copy->offset, data);
  cachesAreStale |= role == NNC_ROLE_PARAMETER ||
                    (role == NNC_ROLE_OPTIMIZER &&
                     std::ranges::count(variant.tensors, index, &TensorSpec::trained));
  if (hasMadePasses && cachesAreStale) {
    refreshCaches();
    device.wait();
  }
}

void Model::read(nnc_role role, std::string_view name, std::span<std::byte> data) {
  size_t index = tensorOfSize(role, name, data.size());
  const TensorSpec &tensor = variant.tensors[index];
  if (!data.empty())
    buffer(tensor.buffer).front()->read(tensor.offset, data);
  checkSteps();
  checkOverflow(index, data);
}

void Model::run(std::string_view entryName, uint64_t times) {
  std::optional<Chunk> place = std::exchange(chunk, std::nullopt);
  lastEntry = &entry(entryName);
  try {
    startRuns(*lastEntry, times, place);
  } catch (const Error &error) {
    if (error.isRefusal)
      chunk = place; // Another variant may take the call over.
    throw;
  }
}

void Model::startRuns(const EntrySpec &spec, uint64_t times, const std::optional<Chunk> &place) {
  if (!batchCopy || batchLimits[&spec - variant.entries.data()] == 0)
    checkBatch(spec);
  checkInputs(spec);
  scanWrittenData(spec);
  checkRun(spec);
  if (times == 0)
    return refreshCaches();
  checkRateAhead(spec);
  refreshCaches();
  if (place && !loops(spec))
    kernels.load(spec.dispatches); // Only a run clears the words.
  if (place)
    writeChunk(spec, *place);
  if (batchCopy)
    batchCopy->submit();
  if (loops(spec))
    repeatInLoop(spec, times, readsDataset(spec));
  else
    repeat(spec.dispatches, times, readsDataset(spec));
  noteRun(spec, batchCopy != nullptr);
  if (spec.name == "init" && initialValues)
    copyInitialValues();
}

void Model::copyInitialValues() {
  for (const TensorSpec &tensor : variant.tensors)
    if (tensor.initial)
      buffer(tensor.buffer)
          .front()
          ->write(tensor.offset,
                  std::as_bytes(std::span(*initialValues)).subspan(*tensor.initial, tensor.bytes));
  cachesAreStale = true;
  refreshCaches();
}

void Model::wait() {
  device.wait();
  checkSteps();
}

void Model::setChunk(const Chunk &next) {
  if (next.first >= next.total || next.total > INT32_MAX)
    fail(NNC_INVALID_ARGUMENT, "a chunk must start within a total of at most ", INT32_MAX,
         " rows, not at ", next.first, " of ", next.total);
  chunk = next;
}

/// Only the words that the entry reads, since only those does it clear.
void Model::writeChunk(const EntrySpec &entry, const Chunk &place) {
  if (batch > place.total - place.first)
    fail(NNC_INVALID_ARGUMENT, "a chunk of ", batch, " rows from row ", place.first,
         " ends beyond the total of ", place.total);
  if (place.pass >= std::max(entry.chunkPasses, 1U))
    fail(NNC_INVALID_ARGUMENT, "'", entry.name, "' has no pass ", place.pass);
  if (entry.chunkPasses == 0 && batch != place.total && entry.name != "grad")
    fail(NNC_INVALID_ARGUMENT, "'", entry.name,
         "' cannot run in chunks; give it all rows as one batch");
  for (auto [name, value] :
       {std::pair("chunk_pass", place.pass), std::pair("chunk_first", place.first),
        std::pair("chunk_total", place.total)})
    if (std::optional<size_t> word = findTensor(NNC_ROLE_CONTROL, name);
        word && std::ranges::count(entry.reads, *word))
      writeControl(name, value);
}

void Model::refreshCaches() {
  if (const EntrySpec *prepare = findEntry("prepare"); prepare && cachesAreStale)
    repeat(prepare->dispatches, 1);
  cachesAreStale = false;
}

void Model::runDispatch(std::string_view entryName, size_t index, uint64_t times) {
  const EntrySpec &spec = entry(entryName);
  repeat({&spec.dispatches.at(index), 1}, times, readsDataset(spec));
}

void Model::rotateBatches(uint32_t copies) {
  dropBuffersWithRows(/*dataset=*/false);
  batchCopies = std::bit_ceil(copies);
}

const EntrySpec &Model::entry(std::string_view name) const { return entryNamed(variant, name); }

/// Not by the number of runs, so that the bits do not depend on how a host groups them. A loop
/// cannot take the empty batch that a bound word may hold.
bool Model::loops(const EntrySpec &entry) const {
  return entry.loop && maxBatch <= entry.loop->maxBatch && forcedWorkgroups == 0 && !batchCopy;
}

/// By the largest batch and not the present one, so that recordings serve every batch.
uint32_t Model::workgroups(const DispatchSpec &dispatch) const {
  if (forcedWorkgroups)
    return forcedWorkgroups;
  return fastestGrid(dispatch.grid, maxBatch, facts);
}

bool Model::readsDataset(const EntrySpec &entry) const {
  return std::ranges::any_of(
             entry.reads,
             [&](size_t index) { return variant.tensors[index].role == NNC_ROLE_DATASET; }) &&
         datasetRows != 0;
}

const EntrySpec *Model::findEntry(std::string_view name) const {
  auto found = std::ranges::find(variant.entries, name, &EntrySpec::name);
  return found == variant.entries.end() ? nullptr : &*found;
}

std::optional<size_t> Model::findTensor(nnc_role role, std::string_view name) const {
  for (size_t i = 0; i < variant.tensors.size(); ++i)
    if (variant.tensors[i].role == role && variant.tensors[i].name == name)
      return i;
  return std::nullopt;
}

size_t Model::tensorIndex(nnc_role role, std::string_view name) const {
  std::optional<size_t> index = findTensor(role, name);
  if (!index)
    fail(NNC_INVALID_ARGUMENT, "the model has no ", roleName(role), " '", name, "'");
  if (role == NNC_ROLE_DATASET && datasetRows == 0)
    fail(NNC_INVALID_ARGUMENT, "the model has no data set; call nnc_model_set_dataset first");
  if (role == NNC_ROLE_DATASET)
    checkDatasetShapes(datasetShapes);
  return *index;
}

size_t Model::tensorOfSize(nnc_role role, std::string_view name, size_t bytes) const {
  size_t index = tensorIndex(role, name);
  const TensorSpec &tensor = variant.tensors[index];
  if (bound[tensor.buffer])
    fail(NNC_INVALID_ARGUMENT, "the ", roleName(role), " '", name,
         "' is bound to a buffer of the host's");
  if (tensor.hasRows() && rowsOf(tensor) > capacity(tensor.buffer))
    fail(NNC_INVALID_ARGUMENT, "the entries that use the ", roleName(role), " '", name,
         "' take at most ", capacity(tensor.buffer), " rows, not ", batch);
  if (uint64_t size = tensor.bytes * rowsOf(tensor); size != bytes)
    fail(NNC_INVALID_ARGUMENT, "the ", roleName(role), " '", name, "' has ", size, " bytes, not ",
         bytes);
  return index;
}

uint32_t Model::rowsOf(const TensorSpec &tensor) const {
  if (!tensor.hasRows())
    return 1;
  return tensor.role == NNC_ROLE_DATASET ? datasetRows : batch;
}

void Model::writeControl(std::string_view name, uint32_t value) {
  if (std::optional<size_t> index = findTensor(NNC_ROLE_CONTROL, name)) {
    const TensorSpec &word = variant.tensors[*index];
    buffer(word.buffer).front()->write(word.offset, std::as_bytes(std::span(&value, 1)));
  }
}

uint32_t Model::readControl(std::string_view name) {
  uint32_t value = 0;
  if (std::optional<size_t> index = findTensor(NNC_ROLE_CONTROL, name)) {
    const TensorSpec &word = variant.tensors[*index];
    buffer(word.buffer).front()->read(word.offset, std::as_writable_bytes(std::span(&value, 1)));
  }
  return value;
}

uint32_t Model::capacity(size_t index) const {
  return variant.buffers[index].holdsDataset ? datasetCapacity
                                             : std::min(maxBatch, bufferLimits[index]);
}

void Model::checkBatch(const EntrySpec &entry) const {
  if (uint32_t most = batchLimits[&entry - variant.entries.data()]; batch > most)
    fail(NNC_INVALID_ARGUMENT, "on ", facts.name, atSizes(), ", '", entry.name, "' takes at most ",
         most, " rows, not ", batch, most ? "; set a smaller batch" : "; choose smaller sizes",
         entry.chunkPasses ? ", and see nnc_model_set_chunk" : "");
}

void Model::checkInputs(const EntrySpec &entry) const {
  if (readsDataset(entry))
    checkDatasetShapes(datasetShapes);
  for (size_t index : entry.reads) {
    const TensorSpec &tensor = variant.tensors[index];
    if (!tensor.isData() || bound[tensor.buffer])
      continue;
    if (writtenRows[index] < std::max(std::min(rowsOf(tensor), capacity(tensor.buffer)), 1U))
      fail(NNC_INVALID_ARGUMENT, "'", entry.name, "' reads the ", roleName(tensor.role), " '",
           tensor.name, "', which has not been written in full");
  }
}

} // namespace nnc::runtime
