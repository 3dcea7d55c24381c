#include "compiler/Function.h"

#include "compiler/InitialValues.h"
#include "compiler/Pipeline.h"
#include "dialects/nn/Globals.h"
#include "passes/memory/Buffers.h"
#include "passes/sample/Passes.h"
#include "targets/function/Names.h"

#include "mlir/Pass/PassManager.h"
#include "llvm/ADT/StringExtras.h"

namespace nnc {
namespace {

using Places = DenseMap<nn::GlobalOp, function::BufferOffset>;

/// The entries that cannot be functions, as they train or work on a whole data set.
constexpr StringRef kOtherEntries[] = {"eval",  "grad", "forward", "backward", "update",
                                       "train", "fit",  "init",    "prepare"};

LogicalResult checkEntry(ModuleOp module, StringRef wanted) {
  SmallVector<StringRef> labels;
  for (nn::EntryOp entry : module.getOps<nn::EntryOp>())
    if (!llvm::is_contained(kOtherEntries, entry.getLabel()))
      labels.push_back(entry.getLabel());
  if (llvm::is_contained(labels, wanted))
    return success();
  return emitError(UnknownLoc::get(module.getContext()))
         << "'" << wanted << "' cannot be a function; 'infer' and the model's own 'entries' can: "
         << llvm::join(labels, ", ");
}

SmallVector<nn::GlobalOp> parametersOf(ModuleOp module) {
  return llvm::filter_to_vector(module.getOps<nn::GlobalOp>(), [](nn::GlobalOp global) {
    return global.getRole() == nn::Role::Parameter;
  });
}

/// A function finds only f32 parameters in a buffer, and writes only its outputs.
LogicalResult checkMemory(ModuleOp module, StringRef label) {
  nn::Globals globals(module);
  for (Operation &op : *globals.findEntry(label).getBody()) {
    if (auto write = dyn_cast<nn::WriteOp>(op);
        write && globals.lookup(write.getGlobal()).getRole() == nn::Role::State)
      return emitError(op.getLoc(),
                       "a function cannot assign state; give the new value as an output");
    auto read = dyn_cast<nn::ReadOp>(op);
    nn::GlobalOp global = read ? globals.lookup(read.getGlobal()) : nullptr;
    if (global && (global.getRole() == nn::Role::State || global.getStorage()))
      return emitError(global.getLoc(), "a function needs --weights to read '")
             << global.getLabel() << "', since that is "
             << (global.getStorage() ? "stored as " : "state") << global.getStorage().value_or("");
  }
  return success();
}

/// What the request's file holds, and what the model has imported.
FailureOr<Weights> findConstants(const Model &model, const FunctionRequest &request) {
  ModuleOp module = model.module.get();
  Weights weights;
  if (request.weights) {
    llvm::Expected<Weights> read = request.weights(
        llvm::filter_to_vector(module.getOps<nn::GlobalOp>(), [](nn::GlobalOp global) {
          return global.getRole() == nn::Role::Parameter || global.getRole() == nn::Role::State;
        }));
    if (!read)
      return emitError(UnknownLoc::get(module.getContext())) << toString(read.takeError());
    weights = std::move(*read);
  }
  InitialValues initial;
  if (failed(initial.add(model, module)))
    return failure();
  for (nn::GlobalOp global : module.getOps<nn::GlobalOp>()) {
    std::optional<int64_t> offset = initial.offsetOf(global);
    if (!offset || (global.getRole() != nn::Role::Cache && !request.takesImportedWeights))
      continue;
    RankedTensorType type = global.getTensorType();
    ArrayRef bytes(&initial.bytes[*offset], type.getNumElements() * bytesOf(type.getElementType()));
    weights.try_emplace(global, DenseElementsAttr::getFromRawBuffer(type, bytes));
  }
  return weights;
}

/// Replaces the entry's reads of those globals with constants.
void bakeWeights(ModuleOp module, StringRef label, const Weights &weights) {
  nn::Globals globals(module);
  nn::EntryOp entry = globals.findEntry(label);
  for (nn::ReadOp read : llvm::make_early_inc_range(entry.getOps<nn::ReadOp>())) {
    nn::GlobalOp global = globals.lookup(read.getGlobal());
    DenseElementsAttr values = weights.lookup(global);
    if (!values)
      continue;
    OpBuilder builder(read);
    auto constant = nn::ConstantOp::create(builder, read.getLoc(), read.getType(), values);
    constant->setDiscardableAttr(sample::kLabel, global.getLabelAttr());
    read.replaceAllUsesWith(constant.getResult());
    read.erase();
  }
}

/// Where a bundle has the parameters if its buffers hold `limit` bytes. Fails, with an error, if
/// one is larger.
FailureOr<Places> layOut(ModuleOp module, int64_t limit) {
  SmallVector<nn::GlobalOp> parameters = parametersOf(module);
  OwningOpRef<ModuleOp> copy = ModuleOp::create(module.getLoc());
  for (nn::GlobalOp parameter : parameters)
    copy->push_back(parameter.clone());
  fusion::placeGlobals(*copy, limit);
  if (failed(fusion::checkBuffers(*copy)))
    return failure();

  Places places;
  SetVector<Attribute> arenas;
  for (auto [parameter, placed] : llvm::zip_equal(parameters, parametersOf(*copy))) {
    arenas.insert(placed.getBufferAttr());
    places[parameter] = {int64_t(arenas.size()) - 1, int64_t(placed.getOffset() / sizeof(float))};
  }
  return places;
}

/// The places of the parameters that `function` reads, on which all variants must agree.
FailureOr<Places> findPlaces(ModuleOp module, sample::FunctionOp function,
                             ArrayRef<const Variant *> variants) {
  SmallVector<nn::GlobalOp> read;
  for (auto [argument, global] : function.argumentsOf<nn::GlobalOp>())
    if (global.getRole() == nn::Role::Parameter)
      read.push_back(global);
  if (read.empty())
    return Places();
  // Whether a bundle keeps those narrow depends on its entries, and moves all that follow them.
  for (nn::GlobalOp parameter : parametersOf(module))
    if (parameter.getStorage())
      return emitError(parameter.getLoc(), "a function of a model with 'storage' needs --weights");
  std::set<int64_t> limits;
  for (const Variant *variant : variants)
    limits.insert(variant->device.bufferBytes);
  FailureOr<Places> places = layOut(module, *limits.rbegin());
  if (failed(places))
    return failure();

  for (int64_t limit : limits) {
    FailureOr<Places> others = [&] {
      // No bundle has a variant that the model is too large for.
      ScopedDiagnosticHandler quiet(module.getContext(), [](Diagnostic &) { return success(); });
      return layOut(module, limit);
    }();
    for (nn::GlobalOp parameter : read)
      if (succeeded(others) && others->at(parameter) != places->at(parameter))
        return emitError(parameter.getLoc())
               << "the parameters take several buffers where one holds " << (limit >> 20)
               << " MiB, so the place of '" << parameter.getLabel()
               << "' depends on the bundle; name its --target and --variant";
  }
  return places;
}

} // namespace

FailureOr<std::string> compileFunction(Model &model, StringRef source, FunctionRequest request) {
  ModuleOp module = *model.module;
  if (failed(checkEntry(module, request.entry)) ||
      failed(lowerToGraph(model, request.entry, Batches::OneSample)))
    return failure();
  FailureOr<Weights> constants = findConstants(model, request);
  if (failed(constants))
    return failure();
  bakeWeights(module, request.entry, *constants);
  if (failed(checkMemory(module, request.entry)))
    return failure();
  auto passes = PassManager::on<ModuleOp>(module.getContext());
  addSamplePasses(passes, request.entry);
  if (failed(passes.run(module)))
    return failure();
  sample::FunctionOp lowered = *module.getOps<sample::FunctionOp>().begin();
  FailureOr<Places> places = findPlaces(module, lowered, request.variants);
  if (failed(places))
    return failure();

  if (request.style.name.empty())
    request.style.name =
        function::identifierFor("nnc_" + plainName(model.name) + "_" + request.entry);
  auto start = dyn_cast<FileLineColLoc>(module.getLoc());
  function::Origin origin{.title = "Written by nnc: the entry '" + request.entry +
                                   "' of the model '" + model.name + "', for one sample.",
                          .file = start ? start.getFilename().getValue() : "",
                          .text = source,
                          .places = std::move(*places)};
  return function::print(lowered, origin, request.style);
}

} // namespace nnc
