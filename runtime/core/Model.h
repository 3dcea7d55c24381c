// One variant on one device: its buffers, kernels and recordings, each made when first needed.
#pragma once

#include "runtime/core/KernelSet.h"
#include "runtime/core/Pace.h"
#include "runtime/core/Sizes.h"

#include <map>
#include <optional>

namespace nnc::runtime {

class Model;

/// As nnc_model_check_data and nnc_model_check_bounds.
void checkData(const Variant &variant, std::string_view name, std::span<const std::byte> data,
               bool forTraining);

/// Where a batch lies among all the rows of a run.
struct Chunk {
  uint32_t pass = 0;
  uint32_t first = 0;
  uint32_t total = 0;
};

/// One run of an entry, ready for the host's commands.
struct Pass {
  void encode(void *commands);

  /// Expires when the sizes or the data set that it was made for change.
  std::weak_ptr<const void> layout;
  /// These two last at least until then.
  Model *model = nullptr;
  const EntrySpec *entry = nullptr;
  /// Where the host keeps the word "batch", if it does, and its buffer for each tensor, or null.
  std::optional<nnc_buffer> batchSource;
  std::vector<std::shared_ptr<Region>> bindings;
  bool isRecorded = false;
  std::vector<std::shared_ptr<const void>> kernelsAndBuffers;
  std::vector<std::unique_ptr<Recording>> parts;
};

class Model {
public:
  /// The device, its facts, the manifest and the variant must outlive the model. The variant is
  /// filled in for `sizing`.
  Model(Device &device, const DeviceFacts &facts, const Manifest &manifest, Variant &variant,
        Sizing sizing, const nnc_model_desc &desc);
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
  void wait();
  void setChunk(const Chunk &next);
  void dropChunk() { chunk.reset(); }
  // ModelFloats.cpp
  void writeFloats(nnc_role role, std::string_view name, std::span<const float> values);
  void readFloats(nnc_role role, std::string_view name, std::span<float> values);

  // ModelSizes.cpp. These give whether any size has changed.
  bool setSizes(std::span<const nnc_size> changes);
  bool setShapes(std::span<const nnc_shape> shapes);
  const Sizing &sizes() const { return sizing; }

  // ModelStaging.cpp
  void stageDataset(uint32_t rows, bool shuffle);
  void writeStaged(std::string_view name, std::span<const std::byte> data);
  void swapDataset();
  // ModelBinding.cpp
  void bind(nnc_role role, std::string_view name, const nnc_buffer *place);
  nnc_buffer locate(nnc_role role, std::string_view name);
  Pass createPass(std::string_view entryName);
  // ModelTakeOver.cpp
  uint32_t largestRows() const { return maxBatch; }
  void checkCanMoveTo(const Variant &next) const;
  /// For a new model of that size, whose variant is a successor of the old one's. If this fails,
  /// the old model can go on.
  void takeOver(Model &old);
  Pass takeOver(const Pass &old);

  // As in Profiling.h.
  void load(std::string_view entryName) { kernels.load(entry(entryName).dispatches); }
  void runDispatch(std::string_view entryName, size_t index, uint64_t times);
  void rotateBatches(uint32_t copies);
  const EntrySpec &entry(std::string_view name) const;
  /// Whether `run` uses the entry's loop in place of its dispatches.
  bool loops(const EntrySpec &entry) const;
  uint32_t workgroups(const DispatchSpec &dispatch) const;
  KernelStatistics statistics(size_t kernel) { return kernels[kernel]->statistics(); }

private:
  friend struct Pass;

  /// For each of the variant's buffers: none yet, or one, or several if they are rotated.
  using Buffers = std::vector<std::vector<std::shared_ptr<Buffer>>>;
  /// By first dispatch, number of dispatches, repeats and `sizesKey`.
  using Recordings = std::map<std::tuple<const DispatchSpec *, size_t, uint64_t, size_t>,
                              std::unique_ptr<Recording>>;
  /// Of the data set's tensors.
  using Shapes = std::vector<std::vector<int64_t>>;

  /// The data set that is not the current one. A swap exchanges the first four members with the
  /// model's.
  struct SpareDataset {
    Buffers buffers;
    uint32_t capacity = 0;
    Recordings recordings;
    Shapes shapes;
    /// 0 unless it is staged.
    uint32_t rows = 0;
    bool shuffle = false;
    /// For each tensor.
    std::vector<bool> written;
    /// The next values of the words "rows", "shuffle" and "cursor", and their copies into place.
    std::shared_ptr<Buffer> words;
    std::unique_ptr<Recording> setWords;
    std::unique_ptr<Uploader> uploader;
  };

  struct TensorChecks {
    /// The host may fill it on the device, where nothing is checked.
    bool isLocated = false;
    bool feedsTraining = false;
    /// The rows that were searched for the next two.
    uint32_t scannedRows = 0;
    std::string trainingFault;
    std::string scoringFault;
    /// What the last `forward` read, if the host has written over that.
    std::vector<std::byte> atForward;
    bool differsFromForward = false;
    /// The entry that wrote this output, if it may have overflowed f16, and its batch.
    const EntrySpec *source = nullptr;
    uint32_t sourceRows = 0;
  };

  struct Checks {
    /// All but that of the weights.
    bool areOn = false;
    bool weightsMayAnswer = true;
    bool rateIsChecked = false;
    /// Since the last read or wait.
    bool hasStepped = false;
    bool lossIsDue = false;
    /// The batch of the last `forward`. 0 if there was none, or if it was lost for the reason
    /// below.
    uint32_t forwardRows = 0;
    const char *forwardLoss = nullptr;
    std::vector<TensorChecks> tensors;
  };

  // ModelChecks.cpp
  void startChecks(const nnc_model_desc &desc);
  std::vector<std::byte> readBack(size_t index, uint32_t rows);
  void checkWrite(size_t index, std::span<const std::byte> data);
  void scan(size_t index, std::span<const std::byte> data);
  bool isReadByForward(size_t index) const;
  void loseForward(const char *reason);
  void scanWrittenData(const EntrySpec &entry);
  void checkRateAhead(const EntrySpec &entry);
  void reportBadRate();
  void startTraining(const EntrySpec &entry);
  /// These three neither allocate nor use the device, so that a pass can call them.
  void checkScannedData(const EntrySpec &entry) const;
  void checkRun(const EntrySpec &entry) const;
  void noteRun(const EntrySpec &entry, bool hostSetsBatch);
  void noteResize();
  void checkSteps();
  void checkOverflow(size_t index, std::span<const std::byte> data);

  // ModelSizes.cpp
  bool changeTo(Sizing next);
  void checkFilled() const;
  void keepWhatFits(std::span<const std::vector<int64_t>> shapesBefore);
  void writeSizes();
  void findLimits();
  Shapes datasetShapesNow() const;
  void checkDatasetShapes(const Shapes &shapes) const;
  /// Such as " at height=8, width=9"; empty for a model without sizes.
  std::string atSizes() const;

  const TensorSpec &tensorOfFloats(nnc_role role, std::string_view name, size_t count) const;
  const EntrySpec *findEntry(std::string_view name) const;
  std::optional<size_t> findTensor(nnc_role role, std::string_view name) const;
  size_t tensorIndex(nnc_role role, std::string_view name) const;
  size_t tensorOfSize(nnc_role role, std::string_view name, size_t bytes) const;
  uint32_t rowsOf(const TensorSpec &tensor) const;
  void writeControl(std::string_view name, uint32_t value);
  uint32_t readControl(std::string_view name);
  void writeChunk(const EntrySpec &entry, const Chunk &place);
  /// The rows that a buffer has room for.
  uint32_t capacity(size_t index) const;
  void checkBatch(const EntrySpec &entry) const;
  void checkInputs(const EntrySpec &entry) const;
  void checkDatasetRows(uint32_t rows) const;
  void refreshCaches();
  void copyInitialValues();
  void bindBatch(const nnc_buffer *place);
  std::unique_ptr<Recording> recordBatchCopy(const nnc_buffer &from);
  nnc_buffer placeOf(size_t index, uint32_t rows = 1);
  Pass recordPass(const EntrySpec &entry, const std::optional<nnc_buffer> &batchSource);
  bool shareBuffer(const Model &old, size_t index);
  void copyTensor(Model &old, size_t index);
  void startRuns(const EntrySpec &entry, uint64_t times, const std::optional<Chunk> &place);
  void startStaging();
  void dropSpareBuffers();

  // ModelBuffers.cpp
  bool holdsTensor(size_t index) const;
  /// The offset and size of a buffer in the one that it overlaps, if it does so on this device.
  std::optional<nnc_buffer> placeInOverlap(size_t index) const;
  uint64_t bytesToAllocate(size_t index) const;
  std::shared_ptr<Buffer> allocate(const BufferSpec &spec, uint64_t bytes);
  void release(const BufferSpec &spec, std::vector<std::shared_ptr<Buffer>> &copies);
  /// The model's own buffer, or each of its copies if it is rotated.
  std::span<const std::shared_ptr<Buffer>> buffer(size_t index);
  /// The host's buffer if one is bound, and otherwise the model's.
  std::shared_ptr<Region> region(size_t index, uint64_t round = 0);
  /// Waits for them first.
  void dropRecordings();
  void outdatePasses() { layout = std::make_shared<char>(); }
  /// Frees the buffers whose size depends on the data set's rows, or else on the batch's.
  void dropBuffersWithRows(bool dataset);
  bool readsDataset(const EntrySpec &entry) const;

  // ModelSubmitting.cpp
  Launch launchOf(const DispatchSpec &dispatch, uint64_t round, uint64_t turn = 0);
  std::unique_ptr<Recording> record(std::span<const DispatchSpec> dispatches, uint64_t repeats);
  void repeat(std::span<const DispatchSpec> dispatches, uint64_t times, bool readsDataset = false);
  void repeatInLoop(const EntrySpec &entry, uint64_t times, bool readsDataset);
  /// `wanted` if so many fit in a submission, and otherwise the power of two that does, or 0.
  uint64_t runsInTime(uint64_t wanted, double secondsOfRun) const;
  void runInParts(std::span<const DispatchSpec> dispatches, bool readsDataset);
  void runTurnsInParts(std::span<const DispatchSpec> group, bool readsDataset, uint32_t rows);
  void submitTimed(Recording &recording, std::span<const DispatchSpec> dispatches, double runs,
                   uint32_t rows);
  /// The most that a run can work on now.
  uint32_t mostRows(bool readsDataset) const;
  /// Their mean, which is less where an epoch ends or the host's kernel sets the batch. It may
  /// wait.
  uint32_t rowsOfNextRuns(uint64_t runs, bool readsDataset);

  Device &device;
  const DeviceFacts &facts;
  const Formulas &formulas;
  const std::string *initialValues;
  Variant &variant;
  Sizing sizing;
  /// The sizes that have recordings, and the position of the present ones among them.
  std::vector<std::vector<uint32_t>> recordedSizes{sizing.sizes};
  size_t sizesKey = 0;
  const uint32_t forcedWorkgroups;
  const bool poison;
  nnc_model_info info{};
  /// For each entry, its largest batch, and for each buffer, the most rows that an entry uses.
  std::vector<uint32_t> batchLimits;
  std::vector<uint32_t> bufferLimits;

  uint32_t maxBatch = 1;
  uint32_t batch = 1;
  std::optional<Chunk> chunk;
  /// The last that the host asked to run.
  const EntrySpec *lastEntry = nullptr;
  uint32_t datasetRows = 0;
  /// The rows that the data set's buffers have room for.
  uint32_t datasetCapacity = 0;
  Shapes datasetShapes;
  uint32_t batchCopies = 1;
  bool cachesAreStale = false;
  bool hasMadePasses = false;
  std::shared_ptr<const void> layout;
  /// For each tensor, the rows that the host has written, where a tensor without rows is one row.
  std::vector<uint32_t> writtenRows;

  Buffers buffers;
  /// For each of the variant's buffers, the part of another that it lies in.
  std::vector<std::shared_ptr<Region>> parts;
  /// For each of the variant's buffers, the host's that takes its place.
  std::vector<std::shared_ptr<Region>> bound;
  KernelSet kernels;
  Recordings recordings;
  Pace pace;
  /// Where the host keeps the word "batch", if it does, and the copy from there.
  nnc_buffer boundBatch{};
  std::unique_ptr<Recording> batchCopy;
  SpareDataset spare;
  Checks checks;
};

} // namespace nnc::runtime
