// The reference for tests: runs a model file, or `nn` as the front end writes it, through the graph
// passes and the f64 interpreter. It takes nnc-run's arguments, with the model in the bundle's
// place.

#include "compiler/frontend/Frontend.h"
#include "dialects/nn/Globals.h"
#include "passes/graph/Averages.h"
#include "passes/graph/Passes.h"
#include "passes/prepare/Passes.h"
#include "test/interpreter/Interpreter.h"
#include "tools/data/Quantize.h"
#include "tools/data/Safetensors.h"

#include "mlir/IR/TypeUtilities.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Pass/PassManager.h"
#include "llvm/Support/CommandLine.h"

using namespace nnc;
using namespace nnc::interpreter;
using nn::Role;
namespace cl = llvm::cl;

namespace {

struct Options {
  cl::opt<std::string> model{cl::Positional, cl::Required, cl::desc("MODEL.yaml|MODEL.mlir")};
  cl::list<std::string> entries{cl::Positional, cl::desc("ENTRY...")};
  cl::list<std::string> defines{"D", cl::Prefix, cl::desc("Override a constant: NAME=VALUE")};
  cl::opt<std::string> weights{"weights", cl::desc("Safetensors file of parameters")};
  cl::list<std::string> inputs{"input", cl::desc("Safetensors file of inputs")};
  cl::opt<std::string> save{"save", cl::desc("Safetensors file for the results")};
  cl::opt<bool> saveState{"save-state", cl::desc("Also save optimizer state and control scalars")};
  cl::opt<int> steps{"steps", cl::init(1), cl::desc("Times to run the entries")};
  cl::opt<int> batch{"batch", cl::desc("Rows in a batch (default: all)")};
  cl::opt<int> seed{"seed", cl::desc("Key of the initial weights and the shuffle")};
  cl::opt<bool> noShuffle{"no-shuffle", cl::desc("Keep the order of the rows")};
  cl::opt<bool> hostBatch{"host-batch", cl::desc("Make `train` run that entry, and not `fit`")};
  cl::opt<std::string> narrow{"narrow", cl::init("f32"),
                              cl::desc("Round as a device does with this precision: f16 or bf16")};
  cl::opt<bool> asWritten{"as-written", cl::desc("Take the gradients, but rewrite nothing")};
  cl::opt<int> spread{"spread",
                      cl::desc("Save how far apart the results of so many noisy runs lie")};
  cl::opt<bool> print{"print", cl::desc("Print the module that is run")};
};

void addPasses(PassManager &passes, const Options &options) {
  if (options.asWritten) {
    passes.addPass(createExpandGradientsPass());
    passes.addPass(createWidenIntegersPass());
    passes.addPass(createBuildEntriesPass());
    passes.addPass(createPrunePass());
    passes.addPass(createStoreParametersPass());
    return;
  }
  addGraphPasses(passes);
  // That makes products, which are narrowed too.
  if (options.spread)
    passes.addNestedPass<nn::EntryOp>(createExpandScattersPass());
  passes.addPass(createNarrowPass({options.narrow}));
}

OwningOpRef<ModuleOp> compile(const Options &options, MLIRContext &context,
                              llvm::SourceMgr &sources, std::vector<NamedSize> &sizes) {
  OwningOpRef<ModuleOp> module;
  if (StringRef(options.model).ends_with(".mlir"))
    module = parseSourceFile<ModuleOp>(options.model, sources, &context);
  else if (auto model = loadModel(context, sources, options.model, {.defines = options.defines});
           succeeded(model))
    std::tie(module, sizes) = std::pair(std::move(model->module), model->sizes);
  PassManager passes(&context);
  addPasses(passes, options);
  if (!module || failed(passes.run(*module)))
    return nullptr;
  return module;
}

Tensor toTensor(const runtime::Array &array) {
  Tensor tensor{nn::Shape(array.shape.begin(), array.shape.end()),
                std::vector<double>(array.size())};
  for (auto [index, element] : llvm::enumerate(tensor.elements))
    element = array.get(index);
  return tensor;
}

/// Floats keep all their bits, and integers their type.
runtime::Array toArray(const Tensor &tensor, Type element) {
  runtime::Type type = isa<FloatType>(element) ? runtime::Type::f64
                       : element.isInteger(32) ? runtime::Type::i32
                                               : runtime::Type::u8;
  auto array =
      runtime::Array::zeros(type, runtime::Shape(tensor.shape.begin(), tensor.shape.end()));
  for (auto [index, value] : llvm::enumerate(tensor.elements))
    array.set(index, value);
  return array;
}

class Host {
public:
  Host(const Options &options, ModuleOp module, ArrayRef<NamedSize> sizes)
      : options(options), module(module), globals(module), sizes(sizes) {
    for (const NamedSize &size : sizes)
      setWord(nn::kSizePrefix.str() + size.name, double(size.tuned));
  }

  LogicalResult play() {
    for (const std::string &path : options.inputs)
      if (failed(load(path, {Role::Input, Role::Dataset, Role::Gradient})))
        return failure();
    setWord("rows", rows);
    setWord("batch", options.batch.getNumOccurrences() ? options.batch.getValue() : rows);
    setWord("seed", options.seed);
    setWord("shuffle", !options.noShuffle);
    if (failed(runEntry("init")) ||
        (!options.weights.empty() && failed(load(options.weights, {Role::Parameter, Role::State}))))
      return failure();
    if (failed(options.spread ? measureSpread() : runSteps()))
      return failure();
    if (!options.save.empty())
      save();
    return success();
  }

private:
  InFlightDiagnostic error() { return emitError(UnknownLoc::get(module.getContext())); }

  void setWord(StringRef label, double value) { memory[globals.control(label)] = {{}, {value}}; }

  LogicalResult load(StringRef path, ArrayRef<Role> roles) {
    runtime::NamedArrays arrays = runtime::readSafetensors(path.str());
    for (nn::GlobalOp global : llvm::to_vector(module.getOps<nn::GlobalOp>())) {
      std::string name = global.getLabel().str();
      if (!arrays.contains(name) || !llvm::is_contained(roles, global.getRole()))
        continue;
      store(global, arrays);
      const runtime::Array &array = arrays.at(name);
      if (!takeSizes(hostShapeOf(global), array.shape))
        return error() << "'" << name << "' in " << path << " is no " << global.getType();
      memory[global] = toTensor(array);
      if (global.getRole() == Role::Parameter)
        for (nn::GlobalOp copy : module.getOps<nn::GlobalOp>())
          if (averageOf(copy) == name)
            memory[copy] = toTensor(array);
    }
    return success();
  }

  /// Brings a parameter into its stored type.
  static void store(nn::GlobalOp global, runtime::NamedArrays &arrays) {
    std::string name = global.getLabel().str();
    StringRef type = global.getStorage().value_or("");
    if (type == "f16" || type == "bf16") {
      arrays[name] =
          convert(arrays[name], type == "f16" ? runtime::Type::f16 : runtime::Type::bf16);
    } else if (!type.empty()) {
      auto [codes, scales] = quantized(arrays[name], type == "i4" ? 4 : 8);
      arrays[name] = codes;
      arrays[name + ".scale"] = scales;
    }
  }

  static ArrayRef<int64_t> hostShapeOf(nn::GlobalOp global) {
    return global.getHostShape() && !global.getStorage() ? *global.getHostShape()
                                                         : global.getTensorType().getShape();
  }

  /// False if the fixed sizes differ.
  bool takeSizes(ArrayRef<int64_t> shape, ArrayRef<int64_t> given) {
    for (auto [size, value] : llvm::zip(shape, given)) {
      if (size == nn::kBatch)
        rows = double(value);
      else if (!nn::isDynamic(size) && size != value)
        return false;
      for (const NamedSize &named : sizes)
        if (named.formula == nn::Size(size))
          setWord(nn::kSizePrefix.str() + named.name, double(value));
    }
    return shape.size() == given.size();
  }

  LogicalResult runEntry(StringRef label, const Noise *noise = nullptr) {
    nn::EntryOp entry = globals.findEntry(label);
    if (!entry)
      return error() << "the model has no entry '" << label << "'";
    return run(entry, memory, noise);
  }

  LogicalResult runSteps(const Noise *noise = nullptr) {
    for (int step = 0; step < options.steps; ++step)
      for (const std::string &label : options.entries)
        if (failed(runEntry(label == "train" && !options.hostBatch ? "fit" : label, noise)))
          return failure();
    return success();
  }

  // Leaves each element's highest value less its lowest, or infinity if any is not finite.
  LogicalResult measureSpread() {
    std::vector<Memory> runs(options.spread, memory);
    for (auto [seed, run] : llvm::enumerate(runs)) {
      Noise noise(seed);
      memory = run;
      if (failed(runSteps(&noise)))
        return failure();
      run = memory;
    }
    // The sizes are still needed.
    auto isResult = [](auto &stored) {
      return nn::GlobalOp(stored.first).getRole() != Role::Control;
    };
    for (auto &[global, spread] : llvm::make_filter_range(memory, isResult))
      for (auto [index, element] : llvm::enumerate(spread.elements)) {
        auto values = llvm::map_to_vector(
            runs, [&](const Memory &run) { return run.at(global).elements[index]; });
        auto [lowest, highest] = std::ranges::minmax(values);
        element = std::isfinite(llvm::sum_of(values)) ? highest - lowest : INFINITY;
        // It is saved in the tensor's own type.
        if (global.getTensorType().getElementType().isInteger(32))
          element = std::min<double>(element, INT32_MAX);
      }
    return success();
  }

  /// The shape that a host sees, where `tensor` may be flattened.
  nn::Shape resolve(ArrayRef<int64_t> shape, const Tensor &tensor) {
    if (!nn::hasRunTimeSize(shape))
      return tensor.shape;
    auto valueOf = [&](const nn::Size::Unknown &each) {
      return int64_t(
          memory.at(globals.control(nn::kSizePrefix.str() + each.name)).elements.front());
    };
    nn::Shape resolved = llvm::map_to_vector(
        shape, [&](int64_t size) { return size == nn::kBatch ? 1 : evaluateSize(size, valueOf); });
    resolved.front() *= std::ssize(tensor.elements) / llvm::product_of(resolved);
    return resolved;
  }

  // Parameters are saved after training or a bare `init`, and not where they could hide an output.
  void save() {
    SmallVector<Role> roles{Role::Output, Role::Gradient};
    if (llvm::any_of(options.entries, [](StringRef label) {
          return llvm::is_contained({"init", "update", "train", "fit"}, label);
        }))
      roles.append({Role::Parameter, Role::State});
    if (options.saveState)
      roles.append({Role::Optimizer, Role::Control});
    runtime::NamedArrays arrays;
    for (nn::GlobalOp global : module.getOps<nn::GlobalOp>())
      if (llvm::is_contained(roles, global.getRole()) && memory.contains(global))
        arrays[global.getLabel().str()] =
            toArray({resolve(hostShapeOf(global), memory.at(global)), memory.at(global).elements},
                    global.getTensorType().getElementType());
    runtime::writeSafetensors(options.save.getValue(), arrays);
  }

  const Options &options;
  ModuleOp module;
  nn::Globals globals;
  ArrayRef<NamedSize> sizes;
  Memory memory;
  double rows = 1;
};

} // namespace

int main(int argc, char **argv) {
  Options options;
  cl::ParseCommandLineOptions(argc, argv, "Runs a model's entries in f64\n");
  MLIRContext context(MLIRContext::Threading::DISABLED);
  context.loadDialect<nn::NnDialect>();
  llvm::SourceMgr sources;
  SourceMgrDiagnosticHandler diagnostics(sources, &context);
  std::vector<NamedSize> sizes;
  OwningOpRef<ModuleOp> module = compile(options, context, sources, sizes);
  if (module && options.print)
    module->print(llvm::outs());
  try {
    return module && succeeded(Host(options, *module, sizes).play()) ? 0 : 1;
  } catch (const runtime::Error &error) {
    emitError(UnknownLoc::get(&context), error.what());
    return 1;
  }
}
