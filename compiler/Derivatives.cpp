#include "compiler/Derivatives.h"

#include "dialects/nn/Loops.h"
#include "dialects/nnc/Dialect.h"
#include "passes/graph/LossScale.h"
#include "passes/graph/Passes.h"

namespace nnc {

namespace json = llvm::json;

// The parser finds these two by the types of their arguments.
// NOLINTNEXTLINE(misc-use-anonymous-namespace)
static bool fromJSON(const json::Value &value, Derivatives::Step &step, json::Path path) {
  json::ObjectMapper object(value, path);
  return object && object.map("of", step.of) && object.map("by", step.by);
}

// NOLINTNEXTLINE(misc-use-anonymous-namespace)
static bool fromJSON(const json::Value &value, Derivatives &request, json::Path path) {
  json::ObjectMapper object(value, path);
  return object && object.map("training", request.training) && object.map("steps", request.steps);
}

namespace {

using namespace nn;

class Deriver {
public:
  explicit Deriver(ModuleOp module) : module(module), globals(module) {}

  json::Object describe() {
    json::Array parameters;
    for (GlobalOp global : module.getOps<GlobalOp>())
      if (global.getRole() == Role::Parameter && global.getDifferentiable())
        parameters.push_back(global.getLabel().str());
    return json::Object{{"trained", std::move(parameters)},
                        {"forward", describe(globals.findEntry("forward"))},
                        {"infer", describe(globals.findEntry("infer"))}};
  }

  /// Running statistics become outputs, and all parameters stay f32.
  void keepOnly(StringRef label) {
    forward = globals.findEntry(label);
    for (Operation &op : llvm::make_early_inc_range(*module.getBody()))
      if (auto entry = dyn_cast<EntryOp>(op);
          isa<ObjectiveOp>(op) || (entry && entry != forward && entry.getLabel() != "init"))
        op.erase();
    globals = Globals(module);
    forward.setLabel("forward");
    attr::Ema::take(module);
    for (GlobalOp global : module.getOps<GlobalOp>())
      global.removeStorageAttr();
    for (WriteOp op : forward.getOps<WriteOp>())
      if (GlobalOp global = globals.lookup(op.getGlobal()); global.getRole() != Role::Output)
        op.setGlobal(sibling(global, Role::Output, ".next").getSymName());
  }

  /// Replaces the outputs by the step's gradients.
  LogicalResult derive(const Derivatives::Step &step, size_t order, bool isNarrow) {
    auto builder = ImplicitLocOpBuilder::atBlockEnd(forward.getLoc(), forward.getBody());
    SmallVector<Seed> seeds;
    for (WriteOp op : llvm::to_vector(forward.getOps<WriteOp>())) {
      if (GlobalOp output = globals.lookup(op.getGlobal());
          llvm::is_contained(step.of, output.getLabel()))
        seeds.push_back(
            {op.getValue(), {read(builder, sibling(output, Role::Input, ".seed" + Twine(order)))}});
      op.erase();
    }
    Expr scale = isNarrow ? normalize(seeds) : Expr();
    SmallVector<GlobalOp> sources = argumentsAmong(step.by);
    auto values = llvm::map_to_vector(sources, [&](GlobalOp source) { return onlyReadOf(source); });
    FailureOr<SmallVector<Expr>> gradients = differentiate(builder, seeds, values);
    if (failed(gradients))
      return failure();
    for (auto [source, gradient] : llvm::zip_equal(sources, *gradients))
      write(sibling(source, Role::Output, ".grad" + Twine(order)),
            orZeros(builder, gradient && scale ? gradient / scale : gradient,
                    source.getTensorType().getShape()));
    eraseUnusedOps(*forward.getBody());
    return success();
  }

  /// Leaves the step to `backward`.
  void choose(const Derivatives::Step &step) {
    for (GlobalOp global : module.getOps<GlobalOp>())
      global.setDifferentiable(false);
    for (GlobalOp source : argumentsAmong(step.by))
      source.setDifferentiable(true);
    for (WriteOp op : forward.getOps<WriteOp>()) {
      ImplicitLocOpBuilder builder(op.getLoc(), op);
      if (!llvm::is_contained(step.of, globals.lookup(op.getGlobal()).getLabel()))
        op.getValueMutable().assign(detach({builder, op.getValue()}).value());
    }
  }

private:
  json::Object describe(EntryOp entry) {
    json::Array inputs, outputs, floats, updates;
    bool draws = false;
    for (ReadOp op : entry.getOps<ReadOp>()) {
      GlobalOp global = globals.lookup(op.getGlobal());
      draws |= global.getRole() == Role::Control && global.getLabel() == "draws";
      if (global.getRole() == Role::Input)
        inputs.push_back(global.getLabel().str());
    }
    for (WriteOp op : entry.getOps<WriteOp>()) {
      GlobalOp global = globals.lookup(op.getGlobal());
      (global.getRole() == Role::Output ? outputs : updates).push_back(global.getLabel().str());
      if (global.getRole() == Role::Output &&
          isa<FloatType>(global.getTensorType().getElementType()))
        floats.push_back(global.getLabel().str());
    }
    return json::Object{{"inputs", std::move(inputs)},
                        {"outputs", std::move(outputs)},
                        {"floats", std::move(floats)},
                        {"updates", std::move(updates)},
                        {"draws", draws}};
  }

  GlobalOp sibling(GlobalOp global, Role role, const Twine &suffix) {
    return globals.get(global.getLoc(), role, (global.getLabel() + suffix).str(),
                       global.getTensorType().clone(Float32Type::get(module.getContext())));
  }

  SmallVector<GlobalOp> argumentsAmong(ArrayRef<std::string> labels) {
    DenseSet<StringRef> wanted(labels.begin(), labels.end());
    return llvm::filter_to_vector(module.getOps<GlobalOp>(), [&](GlobalOp global) {
      return llvm::is_contained({Role::Input, Role::Parameter}, global.getRole()) &&
             isa<FloatType>(global.getTensorType().getElementType()) &&
             wanted.contains(global.getLabel());
    });
  }

  Value onlyReadOf(GlobalOp global) {
    auto builder = ImplicitLocOpBuilder::atBlockBegin(global.getLoc(), forward.getBody());
    Value first = read(builder, global).value();
    for (ReadOp op : forward.getOps<ReadOp>())
      if (op.getGlobal() == global.getSymName() && op != first.getDefiningOp())
        op.replaceAllUsesWith(first);
    return first;
  }

  /// Scales the seeds to about 1, where f16 has its digits, and gives the factor.
  static Expr normalize(MutableArrayRef<Seed> seeds) {
    Expr largest;
    for (const Seed &seed : seeds) {
      Expr size = reduceAll(ReduceKind::Max, map(MapKind::Abs, detach(seed.cotangent.tensor)));
      largest = largest ? map(MapKind::Max, {largest, size}) : size;
    }
    Expr scale = largest ? scaleForSeeds(largest, {}) : Expr();
    for (Seed &seed : seeds)
      seed.cotangent.tensor = seed.cotangent.tensor * scale;
    return scale;
  }

  ModuleOp module;
  Globals globals;
  EntryOp forward;
};

} // namespace

llvm::Expected<Derivatives> parseDerivatives(StringRef text) {
  return json::parse<Derivatives>(text);
}

LogicalResult takeDerivatives(Model &model, const Derivatives &request) {
  auto passes = PassManager::on<ModuleOp>(model.module->getContext());
  passes.addPass(createStabilizeLogsPass());
  passes.addPass(createExpandGradientsPass());
  if (failed(passes.run(*model.module)))
    return failure();
  Deriver deriver(*model.module);
  model.signature = deriver.describe();
  model.signature["frozen"] = json::Array(model.frozen);
  model.train = model.data = json::Object();
  model.bounds.clear();
  model.keepsInputs = true;

  deriver.keepOnly(request.training ? "forward" : "infer");
  for (size_t order = 1; order < request.steps.size(); ++order)
    if (failed(deriver.derive(request.steps[order - 1], order, model.precision == "f16")))
      return failure();
  deriver.choose(request.steps.empty() ? Derivatives::Step() : request.steps.back());
  return success();
}

} // namespace nnc
