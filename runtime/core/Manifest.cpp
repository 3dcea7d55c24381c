#include "runtime/core/Manifest.h"

#include "runtime/core/KernelSource.h"
#include "runtime/core/ManifestTensors.h"
#include "runtime/system/Paths.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <span>

namespace nnc::runtime {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kLatestFormat = 2;

constexpr int kMaxAttempts = 100;

Requirements readRequirements(const Field &field) {
  Requirements needs;
  for (const std::string &key : field.keys()) {
    Field value = field[key];
    if (key == "threads")
      needs.threads = value.number();
    else if (key == "shared_bytes")
      needs.sharedBytes = value.number();
    else if (key == "bindings")
      needs.bindings = value.number();
    else if (key == "compute_capability")
      needs.computeCapability = value.number();
    else if (key == "max_compute_capability")
      needs.maxComputeCapability = value.number();
    else if (key == "subgroup_size")
      needs.subgroupSize = value.number();
    else if (key == "min_subgroup_size")
      needs.minSubgroupSize = value.number();
    else if (key == "cooperative_matrix")
      needs.cooperativeMatrix = value.number();
    else if (key == "cooperative_rows")
      needs.cooperativeRows = value.number();
    else if (key == "cooperative_bf16")
      needs.cooperativeBf16 = value.flag();
    else if (key == "shader_f16")
      needs.shaderF16 = value.flag();
    else if (key == "compute_queue")
      needs.computeQueue = value.flag();
    else if (key == "probe")
      needs.probe = value.flag();
    else if (key == "architecture")
      needs.architecture = value.text();
    else if (key == "cpu_features")
      for (const Field &feature : value.list())
        needs.cpuFeatures.push_back(feature.text());
    else
      needs.unknown.push_back(key);
  }
  return needs;
}

Preferences readPreferences(const Field &field) {
  Preferences preferences{.matrixUnit = field.has("matrix_unit") && field["matrix_unit"].flag()};
  if (field.has("vendors"))
    for (const Field &vendor : field["vendors"].list())
      preferences.vendors.push_back(vendor.text());
  return preferences;
}

fs::path readPath(const Field &field, const BundleFiles &files, bool isLimited = true) {
  fs::path file = system::toPath(field.text()).lexically_normal();
  if (file.empty() || file.has_root_path() || *file.begin() == "..")
    field.reject("must be a path inside the bundle");
  if (!files.exists(files.path(file)))
    field.reject("is '" + file.string() + "', which the bundle lacks");
  if (const char *fault = files.faultOf(files.path(file), isLimited))
    field.reject(concat("is '", file.string(), "', which ", fault));
  return files.path(file);
}

std::shared_ptr<const std::string> readInitial(const Field &field, const BundleFiles &files) {
  auto contents = files.share(readPath(field["file"], files, /*isLimited=*/false),
                              field["bytes"].number(0, kMaxBytes));
  if (!contents)
    field["bytes"].reject("is not the size of '" + field["file"].text() + "'");
  return contents;
}

KernelSpec readKernel(const Field &field, const BundleFiles &files) {
  fs::path file = readPath(field["file"], files);
  if (!isIdentifier(field["symbol"].text()))
    field["symbol"].reject("must be a name of letters, digits and '_'");
  return {.file = file,
          .symbol = field["symbol"].text(),
          .threads = static_cast<uint32_t>(field["threads"].number(1)),
          .sharedBytes = static_cast<uint32_t>(field["shared_bytes"].number())};
}

std::vector<int32_t> readWords(const Field &field) {
  std::vector<int32_t> words;
  for (const Field &word : field.list())
    words.push_back(word.word());
  if (words.size() > kMaxWords)
    field.reject(concat("has ", words.size(), " items, but the most is ", kMaxWords));
  return words;
}

Amount readAmount(const Field &field, const Formulas &formulas) {
  std::vector<Field> parts = field.list();
  if (parts.size() != 2)
    field.reject("must have two items: a fixed part, and a part for each row");
  Amount amount;
  amount.fixed = formulas.read(parts[0], amount.fixedGap, 0, INT64_MAX);
  amount.perRow = formulas.read(parts[1], amount.perRowGap, 0, INT64_MAX);
  return amount;
}

/// A schedule whose entries are being read.
struct Reading {
  Schedule &schedule;
  const Formulas &formulas;
  /// The kernels of the dispatches so far.
  std::set<size_t> used;
};

DispatchSpec readCall(const Field &field, std::vector<int32_t> words, Reading &reading) {
  auto &[schedule, formulas, used] = reading;
  DispatchSpec dispatch{.kernel = field["kernel"].index(schedule.kernels.size(), "kernels"),
                        .words = std::move(words)};
  for (const Field &binding : field["bindings"].list())
    dispatch.buffers.push_back(binding["buffer"].index(schedule.buffers.size(), "buffers"));
  if (field.has("bytes"))
    dispatch.bytes = readAmount(field["bytes"], formulas);
  if (field.has("flops"))
    dispatch.flops = readAmount(field["flops"], formulas);
  if (field.has("estimate")) {
    std::vector<Field> parts = field["estimate"].list();
    if (parts.size() != 2)
      field["estimate"].reject("must have two items: a batch, and nanoseconds");
    dispatch.estimatedBatch = parts[0].number(0, INT64_MAX);
    dispatch.estimatedNanoseconds = parts[1].number(0, INT64_MAX);
  }
  if (field.has("lines"))
    for (const Field &line : field["lines"].list())
      dispatch.lines.push_back(line.number(1));

  KernelSpec &kernel = schedule.kernels[dispatch.kernel];
  if (used.insert(dispatch.kernel).second) {
    kernel.bindings = dispatch.buffers.size();
    kernel.words = dispatch.words.size();
  }
  if (kernel.bindings != dispatch.buffers.size())
    field["bindings"].reject(
        concat("must have ", kernel.bindings, " items, as in the kernel's other uses"));
  if (kernel.words != dispatch.words.size())
    field.reject(concat("must have ", kernel.words, " words, as in the kernel's other uses"));

  std::vector<bool> &writable = kernel.writable;
  writable.resize(kernel.bindings);
  for (size_t i = 0; const Field &binding : field["bindings"].list()) {
    writable[i] = binding["writable"].flag() || writable[i];
    ++i;
  }
  return dispatch;
}

LoopSpec readLoop(const Field &field, Reading &reading) {
  return {.dispatch = readCall(field, {1}, reading),
          .maxBatch = static_cast<uint32_t>(field["max_batch"].number(1, INT32_MAX)),
          .maxRuns = static_cast<uint32_t>(field["max_runs"].number(1, INT32_MAX))};
}

DispatchSpec readDispatch(const Field &field, Reading &reading) {
  DispatchSpec dispatch = readCall(
      field, field.has("words") ? readWords(field["words"]) : std::vector<int32_t>(), reading);
  Field grid = field["grid"];
  dispatch.grid.fixed = reading.formulas.read(grid["fixed"], dispatch.grid.fixedGap);
  dispatch.grid.perBlock = reading.formulas.read(grid["per_block"], dispatch.grid.perBlockGap);
  dispatch.grid.perUnit = grid["per_unit"].number();
  if (dispatch.grid.perBlock != 0 || dispatch.grid.perBlockGap)
    dispatch.grid.blockRows = grid["block_rows"].number(1);
  return dispatch;
}

std::vector<DispatchSpec> readDispatches(const Field &list, Reading &reading) {
  std::vector<Field> fields = list.list();
  std::vector<DispatchSpec> dispatches;
  Repeat rest{.dispatches = 0};
  for (const Field &field : fields) {
    if (field.has("repeat")) {
      if (rest.dispatches != 0)
        field["repeat"].reject("overlaps an earlier repeat");
      rest = {.dispatches =
                  field["repeat"]["dispatches"].number(1, fields.size() - dispatches.size())};
      rest.times = reading.formulas.read(field["repeat"]["times"], rest.timesGap);
    }
    DispatchSpec &dispatch = dispatches.emplace_back(readDispatch(field, reading));
    if (rest.dispatches == 0)
      continue;
    if (dispatch.words.empty())
      field.reject("is repeated, so it needs a word for the turn");
    dispatch.repeat = rest;
    --rest.dispatches;
  }
  return dispatches;
}

uint32_t readMaxBatch(const Field &field, const Formulas &formulas, Gap &gap) {
  Field limit = field["max_batch"];
  return std::min<uint64_t>(formulas.read(limit, gap, limit.isObject() ? 0 : 1, UINT64_MAX),
                            INT32_MAX);
}

/// What a variant and a candidate both have. False if a requirement is unknown, and the rest
/// unread.
bool readSchedule(const Field &field, const BundleFiles &files, const Formulas &formulas,
                  Schedule &schedule) {
  schedule.name = field["name"].text();
  Requirements &needs = schedule.requirements;
  if (field.has("requires"))
    needs = readRequirements(field["requires"]);
  if (!needs.unknown.empty())
    return false;

  schedule.maxBatch = readMaxBatch(field, formulas, schedule.maxBatchGap);
  std::vector<Field> buffers = field["buffers"].list();
  for (const Field &buffer : buffers)
    schedule.buffers.push_back(readBuffer(buffer, buffers.size(), formulas));
  for (const Field &kernel : field["kernels"].list())
    schedule.kernels.push_back(readKernel(kernel, files));
  Reading reading{schedule, formulas};
  for (const std::string &name : field["entries"].keys()) {
    EntrySpec &entry = schedule.entries.emplace_back(EntrySpec{.name = name});
    Field item = field["entries"][name];
    entry.dispatches = readDispatches(item["dispatches"], reading);
    if (item.has("loop"))
      entry.loop = readLoop(item["loop"], reading);
    entry.maxBatch =
        readMaxBatch(item.has("max_batch") ? item : field, formulas, entry.maxBatchGap);
    if (item.has("chunk_passes"))
      entry.chunkPasses = item["chunk_passes"].number();
  }

  // A kernel beyond the device's limits must never reach the driver, whatever `requires` says.
  for (const KernelSpec &kernel : schedule.kernels) {
    needs.threads = std::max<uint64_t>(needs.threads, kernel.threads);
    needs.sharedBytes = std::max<uint64_t>(needs.sharedBytes, kernel.sharedBytes);
    needs.bindings = std::max<uint64_t>(needs.bindings, kernel.bindings);
  }
  return true;
}

Candidate readCandidate(const Field &field, const BundleFiles &files, const Formulas &formulas,
                        const Variant &variant) {
  Candidate candidate;
  if (!readSchedule(field, files, formulas, candidate))
    return candidate;
  candidate.id = field["id"].text();
  if (candidate.name == kDefaultSchedule)
    field["name"].reject(concat("must not be '", kDefaultSchedule, "'"));
  for (const EntrySpec &entry : candidate.entries)
    if (!std::ranges::count(variant.entries, entry.name, &EntrySpec::name))
      field["entries"][entry.name].reject("is not an entry of the variant");
  for (const TensorSpec &tensor : variant.tensors) {
    const BufferSpec &own = variant.buffers[tensor.buffer];
    if (tensor.buffer >= candidate.buffers.size() ||
        candidate.buffers[tensor.buffer].bytes != own.bytes ||
        candidate.buffers[tensor.buffer].bytesPerRow != own.bytesPerRow)
      field["buffers"].reject(
          concat("must have the variant's '", own.name, "' at ", tensor.buffer));
  }
  return candidate;
}

void checkProbe(const Field &field, const Variant &variant) {
  const EntrySpec &probe = *std::ranges::find(variant.entries, kProbeEntry, &EntrySpec::name);
  if (probe.dispatches.size() != 1 || probe.dispatches.front().buffers.size() != 1)
    field.reject("must have one dispatch, which binds one buffer");
}

Variant readVariant(const Field &field, const BundleFiles &files, const Manifest &manifest) {
  const Formulas &formulas = manifest.formulas;
  Variant variant;
  if (!readSchedule(field, files, formulas, variant))
    return variant;

  variant.precision = field["precision"].text();
  if (field.has("prefers"))
    variant.preferences = readPreferences(field["prefers"]);
  readTensors(field["tensors"], formulas, manifest.initial ? manifest.initial->size() : 0, variant);
  for (EntrySpec &entry : variant.entries) {
    for (const Field &tensor : field["entries"][entry.name]["reads"].list())
      entry.reads.push_back(tensor.index(variant.tensors.size(), "tensors"));
    for (const Field &tensor : field["entries"][entry.name]["writes"].list())
      entry.writes.push_back(tensor.index(variant.tensors.size(), "tensors"));
  }
  if (variant.requirements.probe)
    checkProbe(field["entries"][kProbeEntry], variant);
  if (field.has("candidates"))
    for (const Field &candidate : field["candidates"].list())
      variant.candidates.push_back(readCandidate(candidate, files, formulas, variant));
  return variant;
}

/// All of them, since a recompile removes those that it replaces.
BundleFiles readKernels(const Manifest &manifest, const BundleFiles &files) {
  std::set<fs::path> paths;
  auto collect = [&](const Schedule &schedule) {
    for (const KernelSpec &kernel : schedule.kernels)
      paths.insert(kernel.file);
  };
  for (const Variant &variant : manifest.variants) {
    collect(variant);
    std::ranges::for_each(variant.candidates, collect);
  }
  BundleFiles kernels = files.copy(paths);
  // A driver compiles these with a preprocessor, which can read files.
  if (manifest.api == "opencl" || manifest.api == "metal")
    for (const fs::path &path : paths)
      within(path.string(), [&] { checkSelfContained(kernels.read(path)); });
  return kernels;
}

ModelSource readSource(const Field &field) {
  ModelSource source{.file = field["file"].text()};
  for (const Field &line : field["lines"].list())
    source.lines[line["number"].number(1)] = line["text"].text();
  return source;
}

Manifest parseManifest(const fs::path &path, const std::string &text, const BundleFiles &files) {
  Manifest manifest{.text = text};
  within(path.string(), [&] {
    Field root = Field::parse(manifest.text, "the manifest");
    root.expectFormat(kLatestFormat);
    manifest.formulas = Formulas(root);
    manifest.api = root["api"].text();
    if (root.has("initial"))
      manifest.initial = readInitial(root["initial"], files);
    for (const Field &variant : root["variants"].list())
      manifest.variants.push_back(readVariant(variant, files, manifest));
    if (manifest.variants.empty())
      root["variants"].reject("is empty");
    manifest.precision =
        root.has("precision") ? root["precision"].text() : manifest.variants.front().precision;
    if (root.has("families"))
      for (const std::string &name : root["families"].keys())
        manifest.families[name] = root["families"][name].text();
    if (root.has("bounds"))
      for (Variant &variant : manifest.variants)
        readBounds(root["bounds"], variant);
    if (root.has("source"))
      manifest.source = readSource(root["source"]);
  });
  manifest.files = readKernels(manifest, files);
  return manifest;
}

} // namespace

Manifest readManifest(const BundleFiles &files) {
  fs::path path = files.path("manifest.json");
  if (!files.exists(path))
    fail(NNC_INVALID_BUNDLE, files.name(), " is not a bundle: it has no manifest.json");

  for (int attempt = 1;; ++attempt) {
    std::string text = files.read(path);
    try {
      return parseManifest(path, text, files);
    } catch (const Error &) {
      // nnc removes a kernel only after it has replaced the manifest that names it.
      if (attempt == kMaxAttempts || files.read(path) == text)
        throw;
    }
  }
}

const EntrySpec &entryNamed(const Variant &variant, std::string_view name) {
  auto found = std::ranges::find(variant.entries, name, &EntrySpec::name);
  if (found != variant.entries.end())
    return *found;
  std::vector<std::string> names;
  for (const EntrySpec &other : variant.entries)
    if (!other.isInternal())
      names.push_back(other.name);
  fail(NNC_INVALID_ARGUMENT, "the bundle has no entry '", name, "'; it has ", join(names));
}

std::vector<int32_t> DispatchSpec::wordsAt(uint64_t turn) const {
  std::vector<int32_t> all = words;
  if (repeat)
    all.front() = static_cast<int32_t>(turn);
  return all;
}

uint64_t countLaunches(std::span<const DispatchSpec> dispatches) {
  uint64_t count = 0;
  for (const DispatchSpec &dispatch : dispatches)
    count += dispatch.times();
  return count;
}

std::span<const DispatchSpec> firstGroupOf(std::span<const DispatchSpec> dispatches) {
  const std::optional<Repeat> &repeat = dispatches.front().repeat;
  return dispatches.first(repeat ? std::min(repeat->dispatches, dispatches.size()) : 1);
}

} // namespace nnc::runtime
