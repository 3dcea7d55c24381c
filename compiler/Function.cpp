#include "compiler/Function.h"

#include "compiler/InitialValues.h"
#include "compiler/Pipeline.h"
#include "compiler/Textures.h"
#include "dialects/nn/Globals.h"
#include "passes/memory/Buffers.h"
#include "passes/sample/Compact.h"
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

LogicalResult checkWrites(nn::EntryOp entry, const nn::Globals &globals) {
  for (nn::WriteOp write : entry.getOps<nn::WriteOp>())
    if (globals.lookup(write.getGlobal()).getRole() == nn::Role::State)
      return emitError(write.getLoc(),
                       "a function cannot assign state; give the new value as an output");
  return success();
}

/// A bundle keeps state elsewhere. Whether it keeps a parameter narrow depends on its entries, and
/// moves all that follow.
bool needsCompactBuffer(nn::EntryOp entry, const nn::Globals &globals) {
  bool hasStorage = llvm::any_of(entry->getBlock()->getOps<nn::GlobalOp>(),
                                 [](nn::GlobalOp global) { return bool(global.getStorage()); });
  return llvm::any_of(entry.getOps<nn::ReadOp>(), [&](nn::ReadOp read) {
    nn::GlobalOp global = globals.lookup(read.getGlobal());
    return !global->hasAttr(sample::kTexture) &&
           (global.getRole() == nn::Role::State ||
            (global.getRole() == nn::Role::Parameter && hasStorage));
  });
}

LogicalResult lowerAlone(Model &model, const std::string &entry, ArrayRef<std::string> textures) {
  return success(succeeded(checkEntry(*model.module, entry)) &&
                 succeeded(useTextures(*model.module, entry, textures)) &&
                 succeeded(lowerToGraph(model, entry, Batches::OneSample)));
}

sample::CompactLayout compactLayoutOf(const Model &model, StringRef entry) {
  return {nn::Globals(*model.module).findEntry(entry), model.precision == "f16"};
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
    if (!values || global->hasAttr(sample::kTexture))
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
    if (global.getRole() == nn::Role::Parameter && !global->hasAttr(sample::kTexture) &&
        !global->hasAttr(sample::kOffset))
      read.push_back(global);
  if (read.empty())
    return Places();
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
  if (failed(lowerAlone(model, request.entry, request.textures)))
    return failure();
  FailureOr<Weights> constants = findConstants(model, request);
  if (failed(constants))
    return failure();
  bakeWeights(module, request.entry, *constants);
  nn::Globals globals(module);
  nn::EntryOp entry = globals.findEntry(request.entry);
  if (failed(checkWrites(entry, globals)))
    return failure();
  int64_t compactBytes = 0;
  if (request.isCompact || needsCompactBuffer(entry, globals)) {
    sample::CompactLayout layout = compactLayoutOf(model, request.entry);
    layout.applyTo(entry);
    compactBytes = layout.bytes();
  }

  using sample::Vectors;
  bool takesHalves =
      request.prefersHalves && model.precision == "f16" && request.style.language->halves;
  if (request.style.isCooperative && !takesHalves)
    return emitError(module.getLoc(), "--cooperative needs a model with 'precision: f16'");
  auto passes = PassManager::on<ModuleOp>(module.getContext());
  addSamplePasses(passes, request.entry,
                  request.style.isCooperative ? Vectors::Cooperative
                  : takesHalves               ? Vectors::Packed
                                              : Vectors::None);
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
                          .places = std::move(*places),
                          .packEntry = request.entry + ".pack",
                          .compactBytes = compactBytes};
  return function::print(lowered, origin, request.style);
}

LogicalResult lowerWithPacks(Model &model, ArrayRef<std::string> entries,
                             ArrayRef<std::string> textures) {
  std::vector<std::string> others;
  std::map<std::string, sample::CompactLayout> packs;
  for (StringRef entry : entries) {
    if (nn::Globals(*model.module).findEntry(entry) || !entry.consume_back(".pack")) {
      others.push_back(entry.str());
      continue;
    }
    Model alone{.module = model.module->clone(), .precision = model.precision};
    if (failed(lowerAlone(alone, entry.str(), textures)))
      return failure();
    packs.try_emplace(entry.str(), compactLayoutOf(alone, entry));
  }
  if (!packs.empty())
    others.emplace_back("init");
  if (failed(lowerToGraph(model, others)))
    return failure();
  for (const auto &[entry, layout] : packs)
    layout.addPackEntry(*model.module, entry);
  return success();
}

} // namespace nnc
