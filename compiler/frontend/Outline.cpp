// Traces the model once more, a step at a time. Each step's ops end in a write, which marks where
// the next step's begin.

#include "compiler/frontend/Outline.h"

#include "compiler/frontend/Network.h"
#include "passes/graph/Passes.h"

#include "mlir/Pass/PassManager.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"

namespace nnc::frontend {
namespace {

using fusion::Amount;
using Kind = OutlineRow::Kind;

void listCalls(const Syntax &syntax, SetVector<StringRef> &calls) {
  for (const Syntax &operand : syntax.operands)
    if (operand.keyword.text != "init")
      listCalls(operand, calls);
  if (syntax.kind == Syntax::Kind::Call)
    calls.insert(syntax.text);
}

/// The functions that a step calls, in order, or else what its expression does last.
std::string operationOf(const Step &step) {
  SetVector<StringRef> calls;
  listCalls(step.body, calls);
  if (step.activation)
    listCalls(*step.activation, calls);
  using enum Syntax::Kind;
  return !calls.empty()             ? llvm::join(calls, ", ")
         : step.body.kind == Index  ? "index"
         : step.body.kind == List   ? "list"
         : step.body.kind == Number ? "number"
                                    : step.body.text;
}

void setType(OutlineRow &row, RankedTensorType type) {
  Type element = type.getElementType();
  row.type = element.isF32()         ? "f32"
             : element.isF16()       ? "f16"
             : element.isInteger(32) ? "i32"
             : element.isInteger(8)  ? "u8"
                                     : "bool";
  for (int64_t size : type.getShape())
    row.shape.push_back(isBatchAxis(size) ? Amount{.perRow = staticFactor(size)} : Amount{size});
}

Amount flopsOf(nn::ContractOp matmul) {
  Shape summed = nn::picked(nn::typeOf(matmul.getLhs()).getShape(), matmul.getLhsAxes());
  ArrayRef<int64_t> kept = nn::typeOf(matmul).getShape();
  int64_t count = 2 * staticElements(summed) * staticElements(kept);
  return hasBatch(summed) || hasBatch(kept) ? Amount{.perRow = count} : Amount{count};
}

/// An ONNX file has no steps, so its first output stands for the whole graph.
std::vector<OutlineRow> outlineGraph(ModuleOp module) {
  std::vector<OutlineRow> rows;
  int64_t parameters = 0;
  for (nn::GlobalOp global : module.getOps<nn::GlobalOp>()) {
    bool isInput = global.getRole() == nn::Role::Input;
    if (global.getRole() == nn::Role::Parameter)
      parameters += global.getTensorType().getNumElements();
    if (!isInput && global.getRole() != nn::Role::Output)
      continue;
    rows.push_back({isInput ? Kind::Input : Kind::Step, global.getLabel().str(),
                    isInput ? "input" : "graph", cast<FileLineColLoc>(global.getLoc()).getLine()});
    setType(rows.back(), global.getTensorType());
  }
  OutlineRow &graph = *std::ranges::find(rows, Kind::Step, &OutlineRow::kind);
  graph.parameters = parameters;
  for (nn::ContractOp matmul : nn::Globals(module).findEntry("infer").getOps<nn::ContractOp>())
    graph.flops += flopsOf(matmul);
  return rows;
}

class Outliner {
public:
  Outliner(ModuleOp module, Sources &sources)
      : program(module, sources, sizes),
        entry(program.globals.addEntry(module.getLoc(), "outline")),
        trace(program, *entry.getBody(), Mode::Inference), scope(trace) {}

  void run(const Node &root) {
    Network network(program, root);
    network.defineTensors(scope);
    for (const auto &[name, input, _] : network.inputs)
      addRow({Kind::Input, name.text, "input"}, name.place, trace.read(input));
    for (const auto &[name, state, _] : network.states)
      addRow({Kind::Input, name.text, "state"}, name.place, trace.read(state));
    for (const auto &[name, parameter, _] : network.freeParameters)
      addRow({Kind::Parameter, name.text, "parameter"}, name.place, trace.read(parameter));

    std::vector<Step> steps = readSteps(root.require("a model", "model"), "'model'");
    llvm::StringSet<> names;
    for (const Step &step : steps)
      names.insert(step.name.text);
    for (auto [position, step] : llvm::enumerate(steps))
      runStep(step, std::to_string(position), names);
  }

  LogicalResult countFlops() {
    layers::splitMergedAxes(program.module);
    auto passes = PassManager::on<ModuleOp>(entry.getContext());
    passes.addPass(createExpandGradientsPass());
    if (failed(passes.run(program.module)))
      return failure();
    auto row = rows.begin();
    for (Operation &op : *entry.getBody()) {
      if (auto matmul = dyn_cast<nn::ContractOp>(op))
        row->flops += flopsOf(matmul);
      row += isa<nn::WriteOp>(op);
    }
    return success();
  }

  std::vector<OutlineRow> rows;

private:
  // Parameters of an unnamed step are named by its position. Run alone, every step would be at
  // position 0, so it gets its real position as its name.
  void runStep(Step step, const std::string &position, const llvm::StringSet<> &names) {
    Place place = step.body.place;
    OutlineRow row{Kind::Step, step.name.text.empty() ? position : step.name.text};
    if (step.name.text.empty()) {
      if (step.body.kind == Syntax::Kind::Name && scope.isFunction(step.body.text))
        step.body = applyToSubject({step.body.text, place});
      step.name = {names.contains(position) ? "#" + position : position, place};
    }
    row.operation = operationOf(step);
    if (step.repeat)
      row.operation += " x " + describe(scope.evaluate(*step.repeat).number("'repeat'"));
    addRow(std::move(row), place, scope.run(step));
  }

  void addRow(OutlineRow row, Place place, const Term &result) {
    row.line = program.sources.manager.FindLineNumber(place);
    if (const Expr *tensor = result.ifTensor())
      setType(row, tensor->type());
    if (row.kind == Kind::Parameter)
      row.parameters = result.ifTensor()->type().getNumElements();
    for (; row.kind == Kind::Step && counted < program.parameters.size(); ++counted)
      row.parameters +=
          (program.parameters.begin() + counted)->first.getTensorType().getNumElements();
    counted += row.kind == Kind::Parameter;

    Expr mark = nn::scalar(trace.builder, trace.builder.getF32Type(), 0);
    nn::write(program.globals.get(entry.getLoc(), nn::Role::Output, std::to_string(rows.size()),
                                  mark.type()),
              mark);
    rows.push_back(std::move(row));
  }

  RunTimeSizes sizes{/*areFixed=*/true};
  Program program;
  nn::EntryOp entry;
  Trace trace;
  Scope scope;
  /// The parameters that belong to a row so far.
  size_t counted = 0;
};

} // namespace
} // namespace nnc::frontend

mlir::FailureOr<std::vector<nnc::OutlineRow>> nnc::outlineModel(const Model &model) {
  using namespace frontend;
  Sources &sources = *model.sources;
  if (isOnnxFile(sources.path))
    return outlineGraph(model.module.get());
  MLIRContext &context = *model.module.get().getContext();
  OwningOpRef<ModuleOp> module = ModuleOp::create(UnknownLoc::get(&context));
  try {
    Document document(sources.yaml);
    Outliner outliner(*module, sources);
    outliner.run(document.root());
    if (failed(outliner.countFlops()))
      return failure();
    return std::move(outliner.rows);
  } catch (const ModelError &error) {
    sources.report(context, error);
    return failure();
  }
}
