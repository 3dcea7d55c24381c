#include "compiler/frontend/onnx/Standalone.h"

#include "compiler/frontend/Bounds.h"
#include "compiler/frontend/Sections.h"
#include "compiler/frontend/onnx/Importer.h"

namespace nnc::frontend::onnx {
namespace {

using Batch = Reading::Batch;

ArrayRef<Dimension> dimensionsOf(const Declaration &value) {
  return value.shape ? ArrayRef(*value.shape) : ArrayRef<Dimension>();
}

/// The first axis that may be the batch. One of a fixed size may be so only in a network, where it
/// is what the exporter's example happened to have.
const Dimension *leadingAxisOf(const File &file) {
  for (const Declaration &input : file.graph.inputs)
    if (!dimensionsOf(input).empty() && !input.shape->front().size)
      return &input.shape->front();
  ArrayRef<Dimension> first =
      file.graph.inputs.empty() ? ArrayRef<Dimension>() : dimensionsOf(file.graph.inputs.front());
  return first.size() > 1 && first.front().size > 0 && file.hasParameters() ? first.data()
                                                                            : nullptr;
}

bool isBatch(const Declaration &input, const Dimension *leading, Batch rule) {
  if (rule == Batch::None || dimensionsOf(input).empty())
    return false;
  const Dimension &own = input.shape->front();
  return own.size == leading->size && (rule == Batch::Symbolic || own.symbol == leading->symbol);
}

/// As many rows as keep the widest tensor at about a million elements.
int64_t batchToTuneFor(Block &body) {
  constexpr int64_t kElements = 1 << 20, kMostRows = 4096;
  int64_t widest = 1;
  for (Operation &op : body)
    if (isa<nn::ContractOp, nn::ReadOp>(op) && hasBatch(nn::typeOf(op.getResult(0)).getShape()))
      widest = std::max(widest, staticElements(nn::typeOf(op.getResult(0)).getShape()));
  return std::clamp<int64_t>(int64_t(llvm::bit_floor(uint64_t(kElements / widest))), 1, kMostRows);
}

class Standalone {
public:
  Standalone(Program &program, const File &file, Reading reading) : program(program), file(file) {
    if (std::max(file.graph.inputs.size(), file.graph.outputs.size()) > kMaxListedNames)
      throw ModelError(file.placeOf(0), "the file has more than {} inputs or outputs",
                       kMaxListedNames);
    nameAxes(reading.batch);
    declareSizes(reading.tuned);
  }

  Block &buildEntry(StringRef label, Mode mode) {
    nn::EntryOp entry = program.globals.addEntry(program.module.getLoc(), label);
    Trace trace(program, *entry.getBody(), mode);
    Tensors inputs;
    for (auto [input, names] : llvm::zip_equal(file.graph.inputs, axisNames))
      inputs.push_back(read(trace, input, names));
    auto results = llvm::map_to_vector(file.graph.outputs, std::mem_fn(&Declaration::name));
    Tensors outputs =
        Importer(trace, file, {.standsAlone = true}).run(inputs, results, file.placeOf(0));
    llvm::StringSet<> written;
    for (auto [output, value] : llvm::zip_equal(file.graph.outputs, outputs))
      if (written.insert(output.name).second)
        write(trace, output, value);
    trace.checkNewOps(file.placeOf(0));
    trace.removeDeadOps();
    return *entry.getBody();
  }

  std::optional<int64_t> tunedBatch;

private:
  Name nameOf(const Declaration &value) const {
    Place place = file.placeOf(value.line);
    if (value.name.empty() || value.name.size() > kMaxPathLength ||
        value.name.find('\0') != std::string::npos || !llvm::json::isUTF8(value.name))
      throw ModelError(place, "a name must be UTF-8 of 1 to {} characters", kMaxPathLength);
    return {value.name, place};
  }

  void nameAxes(Batch rule) {
    const Dimension *leading = leadingAxisOf(file);
    llvm::StringSet<> taken{"batch"};
    llvm::StringMap<std::string> bySymbol;
    for (const Declaration &input : file.graph.inputs) {
      SmallVector<std::string> &names = axisNames.emplace_back(dimensionsOf(input).size());
      if (isBatch(input, leading, rule))
        names.front() = bySymbol[input.shape->front().symbol] = "batch";
    }
    bySymbol.erase("");
    for (auto [input, names] : llvm::zip_equal(file.graph.inputs, axisNames))
      for (auto [axis, dimension, name] : llvm::enumerate(dimensionsOf(input), names)) {
        if (dimension.size || !name.empty())
          continue;
        std::string symbol =
            dimension.symbol.empty() ? formatText("{}_axis{}", input.name, axis) : dimension.symbol;
        if (!bySymbol.contains(symbol))
          bySymbol[symbol] = sizeNames.emplace_back(newIdentifier(symbol, taken));
        name = bySymbol.at(symbol);
        if (sizeNames.size() > kMaxSizes)
          throw ModelError(file.placeOf(input.line), "a model can have at most {} sizes",
                           kMaxSizes);
      }
  }

  void declareSizes(int64_t usual) {
    SmallVector<StringRef> known(sizeNames.begin(), sizeNames.end());
    known.push_back("batch");
    llvm::StringMap<Syntax> defines = readDefines(program.sources, known);
    Settings settings(program);
    auto defined = [&](StringRef name) -> std::optional<int64_t> {
      if (!defines.contains(name))
        return std::nullopt;
      return settings.scope.evaluate(defines.at(name))
          .integer(formatText("the size '{}'", name), 1, kMaxElements);
    };
    tunedBatch = defined("batch");
    sizes["batch"] = kBatch;
    for (const std::string &name : sizeNames)
      sizes[name] =
          program.sizes.declare(name, defined(name).value_or(usual), program.module.getLoc());
  }

  Tensor read(Trace &trace, const Declaration &input, ArrayRef<std::string> names) {
    Name name = nameOf(input);
    Type element = elementFor(trace.builder, input.type);
    if (!element)
      throw ModelError(
          name.place, "the input '{}' {}", printable(name.text),
          input.type == DataType::Undefined
              ? "is no tensor"
              : formatText("is {}, which nnc does not support", onnx::nameOf(input.type)));
    if (!input.shape)
      throw ModelError(name.place, "the file gives the input '{}' no shape", printable(name.text));
    Shape shape;
    for (auto [dimension, size] : llvm::zip_equal(*input.shape, names))
      shape.push_back(size.empty() ? std::min(*dimension.size, kMaxElements + 1)
                                   : sizes.at(size).dim());
    require(name.place, layers::checkShape(shape));
    if (llvm::is_contained(shape, 0))
      return Tensor::empty(shape, element);
    trace.builder.setLoc(program.locate(name.place));
    Expr x = trace.read(program.hostTensor(
        nn::Role::Input, name,
        RankedTensorType::get(shape, hostElement(trace.builder, input, element))));
    return element.isInteger(1) ? toInteger(x) != 0 : element.isF32() ? toFloat(x) : x;
  }

  void write(Trace &trace, const Declaration &output, const Tensor &value) {
    Name name = nameOf(output);
    if (!value.expr || value.isClamped)
      throw ModelError(name.place, "the output '{}' {}", printable(name.text),
                       value.expr    ? "holds an int64 that does not fit in i32"
                       : value.items ? "is a sequence"
                                     : "has no elements");
    trace.builder.setLoc(program.locate(name.place));
    Expr y = convert(isBoolean(value.expr) ? toInteger(value.expr) : value.expr,
                     hostElement(trace.builder, output, value.element));
    nn::write(program.hostTensor(nn::Role::Output, name, y.type()), y);
  }

  static Type hostElement(Builder &builder, const Declaration &declared, Type element) {
    if (element.isInteger(1))
      return builder.getIntegerType(8, false);
    return element.isF32() && declared.type == DataType::Float16 ? builder.getF16Type() : element;
  }

  Program &program;
  const File &file;
  /// For each input and axis, the size that it is; empty if it is fixed.
  std::vector<SmallVector<std::string>> axisNames;
  std::vector<std::string> sizeNames;
  llvm::StringMap<Size> sizes;
};

} // namespace

std::vector<Reading> readingsOf(const File &file) {
  const Dimension *leading = leadingAxisOf(file);
  SmallVector<Batch> rules;
  if (leading)
    rules.push_back(Batch::Alike);
  if (leading && llvm::any_of(file.graph.inputs, [&](const Declaration &input) {
        return isBatch(input, leading, Batch::Symbolic) != isBatch(input, leading, Batch::Alike);
      }))
    rules.push_back(Batch::Symbolic);
  rules.push_back(Batch::None);

  bool hasSymbols = llvm::any_of(file.graph.inputs, [](const Declaration &input) {
    return llvm::any_of(dimensionsOf(input), [](const Dimension &each) { return !each.size; });
  });
  std::vector<Reading> readings;
  // A table of positions bounds a length from above, and pools bound a picture from below.
  for (Batch rule : rules)
    for (int64_t tuned : hasSymbols ? Shape{128, 16, 256} : Shape{1})
      readings.push_back({rule, tuned});
  return readings;
}

void buildStandalone(Model &model, Program &program, const File &file, Reading reading,
                     bool withForward) {
  Standalone builder(program, file, reading);
  Block &infer = builder.buildEntry("infer", Mode::Inference);
  model.tunedBatch = builder.tunedBatch.value_or(batchToTuneFor(infer));
  if (withForward)
    builder.buildEntry("forward", Mode::Training);
  buildInit(program);
  layers::splitMergedAxes(*model.module);
  model.bounds = traceBounds(program);
  model.network = formatText("{0:x-16}", file.hash());
  model.source = file.listing;
  model.keepsInputs = true;
}

} // namespace nnc::frontend::onnx
