// Runs an entry on any number of rows, in bounded memory, with the results of one batch.
#pragma once

#include "tools/nnc-run/Inputs.h"

#include <functional>

namespace nnc::runtime {

class ChunkedRun {
public:
  /// The inputs may be those of another entry, if they have all that this one reads. `batch` is the
  /// most rows in a chunk, and the number of rows where the inputs have none.
  ChunkedRun(Session &session, std::string entry, const Inputs &inputs,
             std::optional<uint32_t> batch);

  /// With the session's parameters as they are now. Nothing else may use its batch between calls.
  /// `beforeChunk` may throw, to end a long run.
  NamedArrays run(const Tensors &results, const std::function<void()> &beforeChunk = [] {});
  uint32_t chunks() const { return (rows - 1) / chunkRows + 1; }

private:
  NamedArrays runInChunks(const Tensors &results, const std::function<void()> &beforeChunk);
  void writeInputs(uint32_t first, uint32_t count);

  Session &session;
  const std::string entry;
  const Inputs &inputs;
  const uint32_t rows;
  /// 0 if the rows must be one batch.
  const uint32_t passes;
  uint32_t chunkRows;
  /// Whether the device has the inputs of some chunk.
  bool isLoaded = false;
};

} // namespace nnc::runtime
