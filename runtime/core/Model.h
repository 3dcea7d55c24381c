// One variant on one device: its buffers, kernels and recordings, each made when first needed.
#pragma once

#include "runtime/core/Backend.h"

#include <map>
#include <optional>

namespace nnc::runtime {

class Model {
public:
  /// The device, its facts, the files and the variant must outlive the model.
  Model(Device &device, const DeviceFacts &facts, const BundleFiles &files, const Variant &variant,
        const nnc_model_desc &desc);
  Model(const Model &) = delete;
  Model &operator=(const Model &) = delete;
  ~Model();

  // As in the C API.
  const nnc_model_info &describe() const { return info; }
  void setBatch(uint32_t rows);
  void resize(uint32_t rows);
  void setDataset(uint32_t rows, bool shuffle);
  void write(nnc_role role, std::string_view name, std::span<const std::byte> data);
  void read(nnc_role role, std::string_view name, std::span<std::byte> data);
  void run(std::string_view entryName, uint64_t times);

  // As in Profiling.h.
  void runDispatch(std::string_view entryName, size_t index, uint64_t times);
  void rotateBatches(uint32_t copies);
  const EntrySpec &entry(std::string_view name) const;
  /// Whether `run` uses the entry's loop in place of its dispatches.
  bool loops(const EntrySpec &entry) const;
  uint32_t workgroups(const DispatchSpec &dispatch) const;

private:
  const EntrySpec *findEntry(std::string_view name) const;
  std::optional<size_t> findTensor(nnc_role role, std::string_view name) const;
  size_t tensorOfSize(nnc_role role, std::string_view name, size_t bytes) const;
  uint32_t rowsOf(const TensorSpec &tensor) const;
  void writeControl(std::string_view name, uint32_t value);
  void checkInputs(const EntrySpec &entry) const;

  uint64_t bufferBytes(const BufferSpec &spec) const;
  /// The buffer, or each of its copies if it is rotated.
  std::span<const std::unique_ptr<Buffer>> buffer(size_t index);
  /// Frees the buffers whose size depends on the data set's rows, or else on the batch's.
  void dropBuffersWithRows(bool dataset);
  Kernel &kernel(size_t index);
  Launch launchOf(const DispatchSpec &dispatch, uint64_t round);
  Recording &recording(std::span<const DispatchSpec> dispatches, uint64_t repeats);
  void repeat(std::span<const DispatchSpec> dispatches, uint64_t times);
  void repeat(const LoopSpec &loop, uint64_t times);

  Device &device;
  const DeviceFacts &facts;
  const BundleFiles &files;
  const Variant &variant;
  const uint32_t forcedWorkgroups;
  const bool poison;
  nnc_model_info info{};

  uint32_t maxBatch = 1;
  uint32_t batch = 1;
  uint32_t datasetRows = 0;
  uint32_t batchCopies = 1;
  bool cachesAreStale = false;
  /// For each tensor, the rows that the host has written, where a tensor without rows is one row.
  std::vector<uint32_t> writtenRows;

  std::vector<std::vector<std::unique_ptr<Buffer>>> buffers;
  std::vector<std::unique_ptr<Kernel>> kernels;
  /// By first dispatch, number of dispatches and repeats.
  std::map<std::tuple<const DispatchSpec *, size_t, uint64_t>, std::unique_ptr<Recording>>
      recordings;
};

} // namespace nnc::runtime
