#include "tools/nnc-run/ChunkedRun.h"

#include <algorithm>

namespace nnc::runtime {
namespace {

/// The memory that a chunk may take. Other devices than GPUs take the host's, and gain nothing from
/// large batches.
constexpr uint64_t kBytesOnGpu = uint64_t{1} << 30, kBytesOnHost = uint64_t{64} << 20;

uint32_t largestChunk(const Session &session, const nnc_entry_info &entry) {
  uint64_t bytes = session.device().kind == NNC_DEVICE_GPU ? kBytesOnGpu : kBytesOnHost;
  uint64_t rows = bytes / std::max<uint64_t>(entry.bytes_per_row, 1);
  return std::max<uint64_t>(std::min<uint64_t>(rows, entry.chunk_limit), 1);
}

} // namespace

ChunkedRun::ChunkedRun(Session &session, std::string name, const Inputs &inputs,
                       std::optional<uint32_t> batch)
    : session(session), entry(std::move(name)), inputs(inputs),
      rows(inputs.rows.value_or(batch.value_or(1))), passes(session.entry(entry).chunk_passes),
      chunkRows(rows) {
  inputs.setSizes(session);
  const nnc_entry_info &info = session.entry(entry);
  if (passes != 0)
    chunkRows = std::min({rows, batch.value_or(rows), largestChunk(session, info)});
  else if (rows > info.batch_limit)
    fail(NNC_INVALID_ARGUMENT, "'", entry, "' needs all ", rows, " rows in one batch, but on ",
         session.device().name, " it takes at most ", info.batch_limit,
         "; give it fewer or, if the bundle is from an earlier nnc, compile it again");
}

NamedArrays ChunkedRun::run(const Tensors &results, const std::function<void()> &beforeChunk) {
  while (true) {
    try {
      return runInChunks(results, beforeChunk);
    } catch (const Error &error) {
      if (error.code != NNC_OUT_OF_MEMORY || passes == 0 || chunkRows == 1)
        throw;
      chunkRows = (chunkRows + 1) / 2;
      isLoaded = false;
    }
  }
}

NamedArrays ChunkedRun::runInChunks(const Tensors &results,
                                    const std::function<void()> &beforeChunk) {
  NamedArrays arrays;
  for (const nnc_tensor_info *tensor : results) {
    Array room = Array::zeros(toType(tensor->type), shapeWithRows(*tensor, rows));
    if (!arrays.emplace(tensor->name, std::move(room)).second)
      fail(NNC_INVALID_ARGUMENT, "two results are named '", tensor->name, "'; rename one");
  }
  if (!isLoaded)
    session.resize(entry, chunkRows);
  session.setControl("draws", 0); // The same weights give the same results.

  bool isWhole = chunkRows == rows;
  for (uint32_t pass = 0, lastPass = isWhole ? 0 : passes - 1; pass <= lastPass; ++pass) {
    for (uint32_t first = 0, count = 0; first < rows; first += count) {
      beforeChunk();
      count = std::min(chunkRows, rows - first);
      if (!isWhole || !isLoaded)
        writeInputs(first, count);
      if (!isWhole)
        session.setChunk(pass, first, rows);
      session.run(entry);
      for (const nnc_tensor_info *tensor : results)
        if (pass == lastPass && hasRows(*tensor))
          session.read(*tensor, arrays.at(tensor->name).rows(first, count));
    }
  }
  session.wait();
  for (const nnc_tensor_info *tensor : results)
    if (!hasRows(*tensor))
      session.read(*tensor, arrays.at(tensor->name).bytes);
  return arrays;
}

void ChunkedRun::writeInputs(uint32_t first, uint32_t count) {
  session.setBatch(count);
  std::vector<std::byte> buffer;
  for (const nnc_tensor_info *tensor : session.inputsOf(entry)) {
    const Rows &data = *inputs.find(tensor->name);
    if (hasRows(*tensor))
      session.write(*tensor, data.read(first, count, buffer));
    else if (!isLoaded)
      session.write(*tensor, data.array().bytes);
  }
  isLoaded = true;
}

} // namespace nnc::runtime
