// Emits kernels and describes them in a manifest. BundleFolder.cpp writes the result.

#include "compiler/Bundle.h"

#include "compiler/Formulas.h"
#include "compiler/InitialValues.h"
#include "compiler/ManifestText.h"
#include "compiler/linkable/Linkable.h"
#include "dialects/nn/Globals.h"
#include "dialects/nnc/Dialect.h"
#include "passes/graph/Batches.h"
#include "passes/plan/Cost.h"

#include "mlir/IR/Threading.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/xxhash.h"

namespace nnc {
namespace {

namespace json = llvm::json;
using thread::KernelOp;

/// Whether a kernel's code for one variant can serve the other. From sm_90 on, any kernel's PTX
/// lets its launch start early, so older PTX is no substitute.
bool emitAlike(const Variant &a, const Variant &b) {
  auto overlapsLaunches = [](const Variant &variant) {
    return variant.requirements.getInteger("compute_capability") >= 90;
  };
  return overlapsLaunches(a) == overlapsLaunches(b) && a.device.keepsLoops == b.device.keepsLoops;
}

/// The code of every kernel of some programs, emitted once for kernels that are alike.
class Kernels {
public:
  struct Emitted {
    KernelOp kernel;
    const Variant *variant;
    KernelCode code;
    std::string file;
  };

  explicit Kernels(ArrayRef<Program> programs) {
    for (Program program : llvm::reverse(programs))
      for (KernelOp kernel : program.module.getOps<KernelOp>()) {
        auto twin = llvm::find_if(distinct, [&](const Emitted &other) {
          return emitAlike(*program.variant, *other.variant) && kernel.hasCodeOf(other.kernel);
        });
        positions[kernel] = twin - distinct.begin();
        if (twin == distinct.end())
          distinct.push_back({kernel, program.variant});
      }
  }

  LogicalResult emit(MLIRContext *context, const Target &target) {
    return failableParallelForEach(context, distinct, [&](Emitted &emitted) {
      FailureOr<KernelCode> code = target.emit(emitted.kernel, *emitted.variant, CodeForm::Binary);
      if (failed(code))
        return failure();
      emitted.code = std::move(*code);
      emitted.file = llvm::formatv("{0}.{1}.{2}", plainName(emitted.kernel.getSymName()),
                                   hashOfContents(emitted.code.bytes), target.extension);
      return success();
    });
  }

  const Emitted &operator[](KernelOp kernel) const { return distinct[positions.at(kernel)]; }
  ArrayRef<Emitted> all() const { return distinct; }

private:
  std::vector<Emitted> distinct;
  DenseMap<Operation *, size_t> positions;
};

json::Value text(StringRef string) {
  return json::isUTF8(string) ? string.str() : json::fixUTF8(string);
}

std::string nameOf(Type element) {
  if (bytesOf(element) == 1)
    return "u8";
  std::string name;
  llvm::raw_string_ostream(name) << element;
  return name;
}

int64_t maxBatchOf(ModuleOp module) {
  IntegerAttr limit = attr::MaxBatch::of(module);
  return limit ? limit.getInt() : INT32_MAX;
}

/// The parameter's companion of this role and suffix, if it has one.
nn::GlobalOp companionOf(nn::GlobalOp parameter, nn::Role role, StringRef suffix) {
  for (nn::GlobalOp other : parameter->getParentOfType<ModuleOp>().getOps<nn::GlobalOp>())
    if (StringRef label = other.getLabel(); other.getRole() == role && other.getBufferAttr() &&
                                            label.consume_back(suffix) &&
                                            label == parameter.getLabel())
      return other;
  return nullptr;
}

json::Object describeTraining(const Model &model) {
  json::Object train = model.train;
  ModuleOp module = model.module.get();
  if (IntegerAttr line = attr::CoupledLine::of(module))
    train["ranks"] = json::Object{{"coupled", line.getInt()}};
  if (ArrayAttr weights = attr::RankWeights::of(module))
    train["ranks"] = json::Object{
        {"weights", json::Array(llvm::map_range(weights.getAsRange<StringAttr>(),
                                                [](StringAttr name) { return name.str(); }))}};
  if (!nn::Globals(module).findEntry("grad"))
    train.erase("ranks");
  return train;
}

// Until kernels are merged they may read more, so this is not for their verifier.
LogicalResult checkLaunchConstants(Program program) {
  for (KernelOp kernel : program.module.getOps<KernelOp>())
    if (int64_t count = kernel.countLaunchConstants(); count > thread::kMaxLaunchConstants)
      return kernel.emitOpError("reads ")
             << count << " launch constants, but the most is " << thread::kMaxLaunchConstants;
  return success();
}

/// The lines of the model's file that dispatches refer to.
class SourceLines {
public:
  explicit SourceLines(const Model &model) {
    auto start = model.module ? dyn_cast<FileLineColLoc>(model.module.get().getLoc()) : nullptr;
    file = start ? start.getFilename().getValue() : "";
  }

  json::Array numbersOf(ArrayRef<Location> places) {
    std::set<int64_t> numbers;
    for (Location place : places)
      if (auto point = cast<FileLineColLoc>(place); point.getFilename() == file)
        numbers.insert(point.getLine());
    used.insert(numbers.begin(), numbers.end());
    return json::Array(numbers);
  }

  json::Object describe(StringRef contents) const {
    // A whole model may stand on one line.
    constexpr size_t kLongestLine = 200;
    SmallVector<StringRef> lines;
    contents.split(lines, '\n');
    json::Array items;
    for (int64_t number : used)
      if (number >= 1 && number <= std::ssize(lines))
        items.push_back(json::Object{
            {"number", number}, {"text", text(lines[number - 1].trim().take_front(kLongestLine))}});
    return json::Object{{"file", text(llvm::sys::path::filename(file))},
                        {"lines", std::move(items)}};
  }

private:
  StringRef file;
  std::set<int64_t> used;
};

/// Describes one variant, in which symbols become positions in lists.
class VariantWriter {
public:
  VariantWriter(const Program &program, const Kernels &kernels, SourceLines &lines,
                Formulas &formulas, const InitialValues &initial)
      : program(program), module(program.module), symbols(module), kernels(kernels), lines(lines),
        formulas(formulas), initial(initial) {}

  /// Whether what has been described so far has state, repeats, or parameters that hosts must
  /// convert or copy.
  bool needsFormat2 = false;

  json::Object describe() {
    json::Array buffers = list<thread::BufferOp>(module.getOps<thread::BufferOp>());
    json::Array tensors = list<nn::GlobalOp>(
        llvm::make_filter_range(module.getOps<nn::GlobalOp>(),
                                [](nn::GlobalOp global) { return bool(global.getBufferAttr()); }));
    for (nn::GlobalOp global : module.getOps<nn::GlobalOp>())
      if (global.getRole() == nn::Role::Parameter && global.getBufferAttr())
        addCompanions(global, *tensors[positions.at(global.getSymNameAttr())].getAsObject());
    for (auto [buffer, described] : llvm::zip(module.getOps<thread::BufferOp>(), buffers))
      if (thread::OverlapAttr overlap = buffer.getOverlapAttr())
        (*described.getAsObject())["overlap"] =
            json::Object{{"buffer", positionOf(overlap.getBuffer())},
                         {"bytes", overlap.getBytes()},
                         {"bytes_per_row", overlap.getBytesPerRow()}};
    json::Array files = list<KernelOp>(module.getOps<KernelOp>());
    json::Object entries;
    for (auto entry : module.getOps<thread::ProgramOp>())
      if (!entry.getLoop())
        entries[entry.getLabel().str()] = describe(entry);
    for (auto entry : module.getOps<thread::ProgramOp>())
      if (entry.getLoop())
        (*entries.getObject(entry.getLabel()))["loop"] = describeLoop(entry);
    Formulas::Value maxBatch = maxBatchOf(module);
    for (auto entry : module.getOps<thread::ProgramOp>())
      maxBatch = withinRowLimits(maxBatch, entry);
    json::Object variant{{"name", program.variant->name},
                         {"precision", program.precision},
                         {"max_batch", Formulas::describe(maxBatch)},
                         {"requires", requirements()},
                         {"buffers", std::move(buffers)},
                         {"tensors", std::move(tensors)},
                         {"kernels", std::move(files)},
                         {"entries", std::move(entries)}};
    if (!program.variant->preferences.empty() && program.candidate.empty())
      variant["prefers"] = json::Object(program.variant->preferences);
    return variant;
  }

  /// A candidate shares the rest with its variant. Its id changes whenever its code does.
  json::Object describeCandidate() {
    json::Object candidate = describe();
    for (auto &entry : *candidate.getObject("entries"))
      for (StringRef key : {"reads", "writes", "chunk_passes"})
        entry.second.getAsObject()->erase(key);
    std::string whole = llvm::formatv("{0}", json::Value(json::Object(candidate)));
    candidate["id"] = llvm::formatv("{0:x-16}", llvm::xxh3_64bits(whole)).str();
    candidate["name"] = program.candidate;
    candidate.erase("precision");
    candidate.erase("tensors");
    return candidate;
  }

private:
  template <typename Op>
  json::Array list(auto ops) {
    json::Array items;
    for (Op op : ops) {
      positions[op.getSymNameAttr()] = int64_t(items.size());
      items.push_back(describe(op));
    }
    return items;
  }

  int64_t positionOf(Attribute symbol) const {
    return positions.at(cast<FlatSymbolRefAttr>(symbol).getAttr());
  }

  json::Array positionsOf(ArrayAttr references) const {
    json::Array items;
    for (Attribute symbol : references)
      items.push_back(positionOf(symbol));
    return items;
  }

  json::Object requirements() {
    int64_t threads = 1, sharedBytes = 0, bindings = 0;
    for (KernelOp kernel : module.getOps<KernelOp>()) {
      threads = std::max<int64_t>(threads, kernel.getThreads());
      sharedBytes = std::max(sharedBytes, kernels[kernel].code.sharedBytes);
      bindings = std::max<int64_t>(bindings, kernel.getWritable().size());
    }
    json::Object needs = program.variant->requirements;
    needs["threads"] = threads;
    needs["shared_bytes"] = sharedBytes;
    needs["bindings"] = bindings;
    return needs;
  }

  Formulas::Value withinRowLimits(Formulas::Value batch, thread::ProgramOp entry) {
    ArrayRef<int64_t> pairs = entry.getRowLimits().value_or(ArrayRef<int64_t>());
    for (; !pairs.empty(); pairs = pairs.drop_front(2)) {
      Formulas::Value times = formulas.divide(pairs[1], formulas.of(pairs[0]));
      batch = formulas.least(batch, nn::followsBatch(pairs[0])
                                        ? times
                                        : formulas.multiply(formulas.least(times, 1), INT32_MAX));
    }
    return batch;
  }

  json::Object describe(thread::BufferOp buffer) {
    auto size = int64_t(buffer.getSize().value_or(nn::kBatch));
    Formulas::Value bytes = int64_t(buffer.getBytes());
    Formulas::Value perRow = formulas.multiply(formulas.of(size), int64_t(buffer.getBytesPerRow()));
    if (!nn::followsBatch(size))
      bytes = formulas.add(bytes, std::exchange(perRow, 0));
    return json::Object{{"name", text(buffer.getLabel())},
                        {"bytes", Formulas::describe(bytes)},
                        {"bytes_per_row", Formulas::describe(perRow)}};
  }

  void addCompanions(nn::GlobalOp parameter, json::Object &described) {
    if (nn::GlobalOp copy = attr::Ema::of(module)
                                ? companionOf(parameter, nn::Role::Optimizer, ".trained")
                                : nullptr) {
      described["trained"] = positions.at(copy.getSymNameAttr());
      needsFormat2 = true;
    }
    if (!parameter.getHostShape())
      return;
    nn::GlobalOp scales = companionOf(parameter, nn::Role::Parameter, ".scale");
    described["storage"] = json::Object{{"type", parameter.getStorage()->str()},
                                        {"shape", json::Array(*parameter.getHostShape())},
                                        {"scales", positions.at(scales.getSymNameAttr())}};
    needsFormat2 = true;
  }

  json::Object describe(nn::GlobalOp global) {
    needsFormat2 |= global.getRole() == nn::Role::State;
    bool isFlattened = global.getHostShape() && !global.getStorage();
    json::Array shape;
    for (int64_t size : isFlattened ? *global.getHostShape() : global.getTensorType().getShape())
      shape.push_back(size == nn::kBatch ? json::Value("batch")
                                         : Formulas::describe(formulas.of(size)));
    json::Object tensor{{"name", text(global.getLabel())},
                        {"role", stringifyRole(global.getRole())},
                        {"type", nameOf(global.getTensorType().getElementType())},
                        {"shape", std::move(shape)},
                        {"buffer", positionOf(global.getBufferAttr())},
                        {"offset", global.getOffset()}};
    if (std::optional<int64_t> offset = initial.offsetOf(global))
      tensor["initial"] = *offset;
    return tensor;
  }

  json::Object describe(KernelOp kernel) {
    const Kernels::Emitted &emitted = kernels[kernel];
    return json::Object{{"file", emitted.file},
                        {"symbol", emitted.code.symbol},
                        {"threads", kernel.getThreads()},
                        {"shared_bytes", emitted.code.sharedBytes}};
  }

  json::Object describe(thread::ProgramOp entry) {
    json::Array dispatches;
    std::optional<uint64_t> loop;
    for (auto launch : entry.getOps<thread::LaunchOp>()) {
      json::Object dispatch = describe(launch);
      if (std::exchange(loop, launch.getLoop()) != launch.getLoop() && loop) {
        int64_t count =
            llvm::count_if(entry.getOps<thread::LaunchOp>(),
                           [&](thread::LaunchOp other) { return other.getLoop() == loop; });
        dispatch["repeat"] =
            json::Object{{"dispatches", count},
                         {"times", Formulas::describe(formulas.of(int64_t(*launch.getSteps())))}};
        needsFormat2 = true;
      }
      dispatches.push_back(std::move(dispatch));
    }
    Formulas::Value maxBatch =
        withinRowLimits(int64_t(entry.getMaxBatch().value_or(maxBatchOf(module))), entry);
    json::Object described{{"reads", positionsOf(entry.getReads())},
                           {"writes", positionsOf(entry.getWrites())},
                           {"max_batch", Formulas::describe(maxBatch)},
                           {"dispatches", std::move(dispatches)}};
    if (DictionaryAttr passes = attr::ChunkPasses::of(module))
      if (auto count = passes.getAs<IntegerAttr>(entry.getLabel()))
        described["chunk_passes"] = count.getInt();
    return described;
  }

  json::Object describeLoop(thread::ProgramOp entry) {
    json::Object loop = describe(*entry.getOps<thread::LaunchOp>().begin());
    loop.erase("grid");
    loop.erase("words");
    loop["max_batch"] = entry.getLoopAttr().getMaxBatch();
    loop["max_runs"] = entry.getLoopAttr().getMaxRuns();
    return loop;
  }

  json::Object describe(thread::LaunchOp launch) {
    auto kernel = symbols.lookup<KernelOp>(launch.getKernel());
    json::Array bindings;
    for (auto [buffer, writable] : llvm::zip_equal(launch.getBuffers(), kernel.getWritable()))
      bindings.push_back(json::Object{{"buffer", positionOf(buffer)}, {"writable", writable}});
    thread::GridAttr grid = launch.getGrid();
    auto scaled = [&](int64_t amount) {
      return Formulas::describe(formulas.scaled(amount, int64_t(launch.getSize().value_or(1))));
    };
    json::Object dispatch{{"kernel", positionOf(launch.getKernelAttr())},
                          {"bindings", std::move(bindings)},
                          {"grid", json::Object{{"fixed", scaled(grid.getFixed())},
                                                {"per_block", scaled(grid.getPerBlock())},
                                                {"block_rows", grid.getBlockRows()},
                                                {"per_unit", grid.getOccupancy()}}}};
    // The last launch constants may have lost their readers.
    if (int64_t count = kernel.countLaunchConstants())
      dispatch["words"] = json::Array(launch.getConstants().take_front(count));
    if (std::optional<fusion::Cost> cost = fusion::Cost::of(launch)) {
      dispatch["bytes"] = json::Array{scaled(cost->bytes.fixed), scaled(cost->bytes.perRow)};
      dispatch["flops"] = json::Array{scaled(cost->flops.fixed), scaled(cost->flops.perRow)};
      dispatch["lines"] = lines.numbersOf(cost->sources.getArrayRef());
    }
    if (std::optional<uint64_t> nanoseconds = launch.getNanoseconds())
      dispatch["estimate"] = json::Array{tunedBatchOf(module), int64_t(*nanoseconds)};
    return dispatch;
  }

  const Program &program;
  ModuleOp module;
  SymbolTable symbols;
  const Kernels &kernels;
  SourceLines &lines;
  Formulas &formulas;
  const InitialValues &initial;
  DenseMap<StringAttr, int64_t> positions;
};

} // namespace

std::string hashOfContents(StringRef bytes) {
  return llvm::formatv("{0:x-16}", llvm::xxh3_64bits(bytes));
}

FailureOr<Bundle> makeBundle(const Model &model, const Target &target, ArrayRef<Program> programs,
                             StringRef source) {
  InitialValues initial;
  for (const Program &program : programs)
    if (failed(checkLaunchConstants(program)) || failed(initial.add(model, program.module)))
      return failure();
  Kernels kernels(programs);
  if (failed(kernels.emit(ModuleOp(programs.front().module).getContext(), target)))
    return failure();

  json::Array variants;
  SourceLines lines(model);
  Formulas formulas(model);
  bool needsFormat2 = !model.sizes.empty() || !initial.bytes.empty();
  for (const Program &program : programs) {
    VariantWriter writer(program, kernels, lines, formulas, initial);
    if (program.candidate.empty()) {
      variants.push_back(writer.describe());
    } else {
      json::Object &variant = *variants.back().getAsObject();
      variant.try_emplace("candidates", json::Array());
      variant.getArray("candidates")->push_back(writer.describeCandidate());
    }
    needsFormat2 |= writer.needsFormat2;
  }
  Bundle bundle{.manifest = json::Object{{"format", needsFormat2 ? 2 : 1},
                                         {"name", text(model.name)},
                                         {"identifier", identifierFor(model.name)},
                                         {"target", target.name},
                                         {"api", target.api},
                                         {"precision", model.precision},
                                         {"variants", std::move(variants)}}};
  formulas.addTo(bundle.manifest);
  json::Object families;
  for (const Family *family : target.families)
    families[family->name] = family->vendor;
  if (!families.empty())
    bundle.manifest["families"] = std::move(families);
  if (!model.network.empty())
    bundle.manifest["network"] = model.network;
  if (!model.bounds.empty())
    bundle.manifest["bounds"] = json::Array(model.bounds);
  if (!model.train.empty())
    bundle.manifest["train"] = describeTraining(model);
  if (!model.signature.empty())
    bundle.manifest["signature"] = json::Object(model.signature);
  if (!initial.bytes.empty()) {
    std::string file = "initial." + hashOfContents(initial.bytes) + ".bin";
    bundle.manifest["initial"] = json::Object{{"file", file}, {"bytes", std::ssize(initial.bytes)}};
    bundle.files[file] = std::move(initial.bytes);
  }
  for (const Kernels::Emitted &emitted : kernels.all())
    bundle.files[emitted.file] = emitted.code.bytes;
  bundle.manifestText = manifestText(json::Object(bundle.manifest));
  addSourceFiles(bundle, target);

  // These come last, so that they stay out of what is linked into programs.
  if (!source.empty())
    bundle.manifest["source"] = lines.describe(source);
  if (!model.data.empty())
    bundle.manifest["data"] = json::Object(model.data);
  bundle.manifestText = manifestText(json::Object(bundle.manifest));
  return bundle;
}

} // namespace nnc
