// A bundle's manifest as checked data. docs/bundle.md gives the meaning of each field.
#pragma once

#include "runtime/core/BundleFiles.h"
#include "runtime/core/Formulas.h"

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace nnc::runtime {

/// The most words that a dispatch can give its kernel.
constexpr size_t kMaxWords = 32;
/// Far above any device's memory, and low enough that sums of sizes cannot overflow.
constexpr uint64_t kMaxBytes = uint64_t{1} << 48;

/// The name of a variant's own schedule, as against a candidate's.
constexpr const char *kDefaultSchedule = "default";
constexpr const char *kProbeEntry = "nnc/probe";

/// Zero or empty asks for nothing.
struct Requirements {
  uint64_t threads = 0;
  uint64_t sharedBytes = 0;
  uint64_t bindings = 0;
  uint32_t computeCapability = 0;
  uint32_t maxComputeCapability = UINT32_MAX;
  uint32_t subgroupSize = 0;
  uint32_t minSubgroupSize = 0;
  uint32_t cooperativeMatrix = 0;
  /// 0 for square matrices.
  uint32_t cooperativeRows = 0;
  bool cooperativeBf16 = false;
  bool shaderF16 = false;
  bool computeQueue = false;
  /// Whether the entry `kProbeEntry` must find the device fit, and what it then gave.
  bool probe = false;
  uint32_t specialization = 0;
  std::string architecture;
  std::vector<std::string> cpuFeatures;
  /// Keys from a later version. The rest of such a variant is not read.
  std::vector<std::string> unknown;
};

/// The devices that a variant is meant for, among those that can run it.
struct Preferences {
  /// Empty for any.
  std::vector<std::string> vendors;
  bool matrixUnit = false;
};

/// A buffer may begin this far before the end of another: the lesser of both amounts.
struct Overlap {
  size_t buffer = 0;
  uint64_t bytes = 0;
  uint64_t bytesPerRow = 0;
};

struct BufferSpec {
  std::string name;
  uint64_t bytes = 0;
  uint64_t bytesPerRow = 0;
  bool holdsDataset = false;
  Gap bytesGap, bytesPerRowGap;
  std::optional<Overlap> overlap;

  bool isSized() const { return bytesGap || bytesPerRowGap; }
};

/// Elements of an input that are labels or indices.
struct Bound {
  /// Positions in a row.
  struct Elements {
    int64_t first = 0;
    int64_t count = 0;
    int64_t step = 1;
  };

  double below = 0;
  bool isLabel = false;
  /// The classes, or the table's rows.
  uint64_t count = 0;
  uint32_t line = 0;
  /// None for all.
  std::optional<std::vector<Elements>> elements;
};

uint64_t elementBytes(nnc_type type);

/// How a parameter is quantized.
struct Storage {
  uint32_t bits = 8;
  std::vector<int64_t> shape;
  /// Among the variant's tensors.
  size_t scales = 0;
};

struct TensorSpec {
  std::string name;
  nnc_role role;
  nnc_type type;
  std::vector<int64_t> shape;
  size_t buffer = 0;
  uint64_t offset = 0;
  /// Of one row if the tensor has rows, and otherwise of the whole.
  uint64_t bytes = 0;
  std::vector<Bound> bounds;
  /// One for each axis, or none if the shape is fixed.
  std::vector<Gap> gaps;
  /// Of a parameter that holds an average: the tensor that training updates.
  std::optional<size_t> trained;
  std::optional<Storage> storage;
  /// Where the manifest's `initial` has what it starts as.
  std::optional<uint64_t> initial;

  bool hasRows() const { return !shape.empty() && shape.front() == NNC_BATCH; }
  bool isData() const { return role == NNC_ROLE_INPUT || role == NNC_ROLE_DATASET; }
  bool fitsIn(const BufferSpec &place) const {
    return hasRows() ? offset <= place.bytes && bytes <= place.bytesPerRow
                     : offset + bytes <= place.bytes;
  }
  /// Of the same part as `bytes`.
  uint64_t elements() const { return bytes / elementBytes(type); }
};

struct KernelSpec {
  std::filesystem::path file;
  std::string symbol;
  uint32_t threads = 1;
  uint32_t sharedBytes = 0;
  /// The number of buffers that its dispatches bind.
  size_t bindings = 0;
  /// For each of them, whether any dispatch says that it may be written.
  std::vector<bool> writable;
  /// The number of words that its dispatches give.
  size_t words = 0;
};

struct Grid {
  uint64_t fixed = 0;
  uint64_t perBlock = 0;
  uint64_t blockRows = 1;
  uint64_t perUnit = 1;
  Gap fixedGap, perBlockGap;
};

struct Amount {
  uint64_t fixed = 0;
  uint64_t perRow = 0;
  Gap fixedGap, perRowGap;
};

/// Dispatches that run in turn, each with the number of the turn as its first word.
struct Repeat {
  /// From this one to the last.
  size_t dispatches = 1;
  uint64_t times = 1;
  Gap timesGap;
};

struct DispatchSpec {
  size_t kernel = 0;
  std::vector<size_t> buffers;
  std::vector<int32_t> words;
  Grid grid;
  std::optional<Repeat> repeat;
  /// Of all its turns.
  Amount bytes;
  Amount flops;
  /// The compiler's estimate of its time at one batch; 0 if there is none.
  int64_t estimatedBatch = 0, estimatedNanoseconds = 0;
  std::vector<uint32_t> lines;

  uint64_t times() const { return repeat ? repeat->times : 1; }
  std::vector<int32_t> wordsAt(uint64_t turn) const;
};

uint64_t countLaunches(std::span<const DispatchSpec> dispatches);

/// The first dispatch, with the others of its repeat.
std::span<const DispatchSpec> firstGroupOf(std::span<const DispatchSpec> dispatches);

/// Calls `visit` with each dispatch and the number of its turn, in the order in which they run.
void forEachLaunch(std::span<const DispatchSpec> dispatches, auto &&visit) {
  for (auto rest = dispatches; !rest.empty(); rest = rest.subspan(firstGroupOf(rest).size()))
    for (uint64_t turn = 0; turn < rest.front().times(); ++turn)
      for (const DispatchSpec &dispatch : firstGroupOf(rest))
        visit(dispatch, turn);
}

/// One workgroup that runs an entry as many times as its only word says.
struct LoopSpec {
  DispatchSpec dispatch;
  uint32_t maxBatch = 1;
  uint32_t maxRuns = 1;
};

struct EntrySpec {
  std::string name;
  std::vector<size_t> reads;
  std::vector<size_t> writes;
  std::vector<DispatchSpec> dispatches;
  /// Whose dispatches those are.
  std::string schedule = kDefaultSchedule;
  std::optional<LoopSpec> loop;
  uint32_t maxBatch = 0;
  Gap maxBatchGap;
  uint32_t chunkPasses = 0;

  bool isInternal() const { return name.starts_with("nnc/"); }
};

/// A way to run some entries.
struct Schedule {
  std::string name;
  uint32_t maxBatch = 0;
  Gap maxBatchGap;
  Requirements requirements;
  std::vector<BufferSpec> buffers;
  std::vector<KernelSpec> kernels;
  std::vector<EntrySpec> entries;
};

struct Candidate : Schedule {
  std::string id;
};

struct Variant : Schedule {
  std::string precision;
  Preferences preferences;
  std::vector<TensorSpec> tensors;
  std::vector<Candidate> candidates;
};

struct ModelSource {
  std::string file;
  std::map<uint32_t, std::string> lines;
};

struct Manifest {
  BundleFiles files;
  std::string text;
  std::string api;
  /// The one that the model asks for.
  std::string precision;
  /// The vendor of each family of GPUs that it was compiled for; none if it was for all.
  std::map<std::string, std::string> families;
  Formulas formulas;
  /// At the tuned sizes.
  std::vector<Variant> variants;
  ModelSource source;
  /// The contents of the file of initial values; null if there is none.
  std::shared_ptr<const std::string> initial;
};

/// Every index in the result is in range, every tensor lies in its buffer, and its `files` hold
/// every kernel in memory.
Manifest readManifest(const BundleFiles &files);

/// Fails with the names of those that there are.
const EntrySpec &entryNamed(const Variant &variant, std::string_view name);

const char *roleName(nnc_role role);

} // namespace nnc::runtime
