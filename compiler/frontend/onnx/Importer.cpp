#include "compiler/frontend/onnx/Importer.h"

#include "compiler/frontend/onnx/operators/Operators.h"
#include "passes/graph/Chunks.h"

#include "llvm/Support/SaveAndRestore.h"

namespace nnc::frontend::onnx {
namespace {

/// Of subgraphs and functions.
constexpr int kMostNesting = 32;

// A clamped int64 still serves as a bound, and can be moved to where it does.
constexpr StringRef kBoundingOps[] = {"Clip", "Max", "Min", "Shape", "Slice"};
constexpr StringRef kMovingOps[] = {"Cast",    "Concat",  "Gather",   "Identity",
                                    "Reshape", "Squeeze", "Unsqueeze"};

bool takesSequence(StringRef op, size_t input) {
  return op == "Loop" ? input > 1
                      : input == 0 && (op.starts_with("Sequence") || op == "ConcatFromSequence" ||
                                       op == "Identity");
}

std::string fullNameOf(const Node &node) {
  return node.domain.empty() ? node.op : node.domain + "." + node.op;
}

std::string describeNode(const Node &node) {
  std::string op = printable(fullNameOf(node));
  if (!node.name.empty())
    return formatText("the {} node '{}'", op, printable(node.name));
  return formatText("the {} node of '{}'", op,
                    node.outputs.empty() ? "" : printable(node.outputs[0]));
}

/// In their order. A subgraph may read any earlier value.
std::vector<const Node *> nodesBehind(const Graph &graph, ArrayRef<StringRef> results) {
  DenseSet<StringRef> needed(results.begin(), results.end());
  std::vector<const Node *> nodes;
  bool needsAll = false;
  for (const Node &node : llvm::reverse(graph.nodes)) {
    if (!needsAll && llvm::none_of(node.outputs, [&](StringRef name) {
          return !name.empty() && needed.contains(name);
        }))
      continue;
    nodes.push_back(&node);
    needed.insert(node.inputs.begin(), node.inputs.end());
    needsAll |=
        llvm::any_of(node.attributes, [](const Attribute &each) { return bool(each.graph); });
  }
  std::ranges::reverse(nodes);
  return nodes;
}

bool mixesRows(ArrayRef<Tensor> outputs, Operation *before) {
  SetVector<Operation *> ops;
  auto add = [&](Value value) {
    if (Operation *op = value.getDefiningOp(); !before || before->isBeforeInBlock(op))
      ops.insert(op);
  };
  for (const Tensor &output : outputs)
    if (output.expr)
      add(output.expr.value());
  for (size_t next = 0; next < ops.size(); ++next)
    llvm::for_each(ops[next]->getOperands(), add);
  return llvm::any_of(ops, [](Operation *op) { return sumsRows(op) || crossesRows(op); });
}

} // namespace

Type elementFor(Builder &builder, DataType type) {
  if (holdsFloats(type))
    return builder.getF32Type();
  if (type == DataType::Int32 || type == DataType::Int64)
    return builder.getI32Type();
  if (type == DataType::Uint8)
    return builder.getIntegerType(8, false);
  return type == DataType::Bool ? builder.getI1Type() : Type();
}

Frame::Frame(const Graph &graph, int64_t opset) : graph(graph), opset(opset) {
  for (const Data &data : graph.initializers)
    initializers[data.name] = &data;
  for (const Declaration &each :
       llvm::concat<const Declaration>(graph.values, graph.inputs, graph.outputs))
    declarations[each.name] = &each;
  for (const Node &node : graph.nodes)
    if (!node.inputs.empty() && !node.outputs.empty() && keepsShape(node.op))
      successors[node.inputs[0]] = node.outputs[0];
}

const Attribute *Frame::resolve(const Attribute &attribute) const {
  if (attribute.reference.empty())
    return &attribute;
  return outer ? outer->resolve(attribute) : arguments.lookup(attribute.reference);
}

void Importer::bind(const Declaration &declared, const Tensor &given, Place place) {
  auto refuse = [&](const std::string &cause) {
    throw ModelError(place, "the input '{}' {}", printable(declared.name), cause)
        .note(file.placeOf(declared.line), "the file declares it here");
  };
  if (given.element != elementFor(trace.builder, declared.type))
    refuse(formatText("is {}, but is given {}", nameOf(declared.type), given.element));
  if (!declared.shape)
    return;
  std::string misfit = "cannot have the shape " + describe(given.shape);
  if (declared.shape->size() != given.shape.size())
    refuse(misfit);
  for (auto [axis, wanted, size] : llvm::enumerate(*declared.shape, given.shape)) {
    if (!wanted.size)
      symbols.try_emplace(wanted.symbol, size);
    else if (axis == 0 && isBatchAxis(size) && *wanted.size > 0 &&
             exportedBatch.value_or(*wanted.size) == wanted.size)
      exportedBatch = wanted.size;
    else if (size != wanted.size)
      refuse(misfit + "; export the model with that axis dynamic");
  }
}

Tensors Importer::run(ArrayRef<Tensor> inputs, ArrayRef<std::string> results, Place place) {
  for (auto [declared, given] : llvm::zip_equal(file.graph.inputs, inputs))
    bind(declared, given, place);
  symbols.erase("");
  Block &body = *trace.builder.getBlock();
  Operation *before = body.empty() ? nullptr : &body.back();
  Tensors outputs = runGraph(main, inputs, place, results);
  if (exportedBatch && trace.mode == Mode::Inference && mixesRows(outputs, before))
    throw ModelError(place,
                     "the file is for a batch of exactly {}, whose rows it combines; export the "
                     "model with a dynamic batch",
                     *exportedBatch);
  return outputs;
}

Tensors Importer::runGraph(Frame &frame, ArrayRef<Tensor> inputs, Place place,
                           ArrayRef<std::string> results) {
  const Graph &graph = frame.graph;
  llvm::SaveAndRestore deeper(depth, depth + 1);
  if (depth > kMostNesting)
    throw ModelError(place, "graphs and functions nest more than {} deep", kMostNesting);
  trace.program.spend(place,
                      kWorkPerOperation * (1 + frame.declarations.size() +
                                           graph.initializers.size() + graph.outputs.size()));
  for (auto [declared, given] : llvm::zip_longest(graph.inputs, inputs)) {
    if (!declared)
      throw ModelError(place, "its graph takes {} inputs, but is given {}", graph.inputs.size(),
                       inputs.size());
    frame.values[declared->name] = given.value_or(Tensor());
  }
  SmallVector<StringRef> wanted(results);
  if (wanted.empty())
    llvm::append_range(wanted, llvm::map_range(graph.outputs, std::mem_fn(&Declaration::name)));
  trace.program.spend(place, graph.nodes.size());
  for (const Node *node : nodesBehind(graph, wanted))
    runNode(frame, *node);
  return llvm::map_to_vector<1>(wanted, [&](StringRef name) {
    const Tensor &value = valueOf(frame, name, place);
    if (!value)
      throw ModelError(place, "the output '{}' has no value", printable(name));
    return value;
  });
}

void Importer::runNode(Frame &frame, const Node &node) {
  Place place = file.placeOf(node.line);
  ++trace.program.progress;
  if (options.standsAlone)
    trace.builder.setLoc(trace.program.locate(place));
  try {
    trace.program.spend(place, kWorkPerExpression * (1 + node.inputs.size() + node.outputs.size() +
                                                     node.attributes.size()));
    Call call(*this, frame, node);
    Tensors results = apply(call);
    trace.checkNewOps(place);
    for (auto [position, name] : llvm::enumerate(node.outputs)) {
      if (name.empty())
        continue;
      if (position >= results.size() || !results[position])
        call.refuse("nnc does not compute its output {}", position + 1);
      call.require(layers::checkShape(results[position].shape));
      if (!frame.values.try_emplace(name, results[position]).second)
        call.refuse("'{}' is already defined", printable(name));
    }
  } catch (ModelError &error) {
    if (error.cause.place != place)
      throw std::move(error).note(place, "in {}", describeNode(node));
    error.cause.message = describeNode(node) + ": " + error.cause.message;
    throw;
  }
}

Tensors Importer::apply(Call &call) {
  if (const Function *function = file.functionOf(call.node))
    return callFunction(call, *function);
  const Build *build = findOperator(fullNameOf(call.node));
  if (!build)
    call.refuse("{}", whyNot(call.op()));
  for (size_t input : llvm::seq(call.inputs()))
    if (call.holdsSequence(input) && !takesSequence(call.op(), input))
      call.refuse("input {} is a sequence", input + 1);
  bool takesClamped = llvm::any_of(llvm::seq(call.inputs()), [&](size_t input) {
    return call.has(input) && call.tensor(input).isClamped;
  });
  bool moves = llvm::is_contained(kMovingOps, call.op());
  if (takesClamped && !moves && !llvm::is_contained(kBoundingOps, call.op()))
    call.refuse("it takes an int64 constant that does not fit in i32");

  Tensors results = (*build)(call);
  call.checkAttributes();
  if (takesClamped && moves && !results.front().element.isInteger(32))
    call.refuse("it takes an int64 constant that does not fit in i32");
  if (takesClamped && moves)
    results.front().isClamped = true;
  return results;
}

Tensors Importer::callFunction(Call &call, const Function &function) {
  Frame inner(function.body, function.opset);
  for (const Attribute &each : function.defaults)
    inner.arguments[each.name] = &each;
  for (const Attribute &each : call.node.attributes)
    if (const Attribute *given = call.frame.resolve(each))
      inner.arguments[each.name] = given;
  Tensors inputs;
  for (const std::string &name : call.node.inputs)
    inputs.push_back(name.empty() ? Tensor() : valueOf(call.frame, name, call.place));
  return runGraph(inner, inputs, call.place);
}

Tensors Importer::runSubgraph(Call &call, StringRef attribute, ArrayRef<Tensor> inputs) {
  const Attribute *given = call.attribute(attribute);
  if (!given || !given->graph)
    call.refuse("it needs a graph as '{}'", attribute);
  Frame inner(*given->graph, call.opset());
  inner.outer = &call.frame;
  return runGraph(inner, inputs, call.place);
}

const Tensor &Importer::valueOf(Frame &frame, StringRef name, Place place) {
  if (auto found = frame.values.find(name); found != frame.values.end())
    return found->second;
  if (const Data *data = frame.initializers.lookup(name)) {
    Tensor value =
        data->use == Data::Use::Constant ? constant(*data, place) : parameter(*data, place);
    return frame.values[name] = std::move(value);
  }
  if (!frame.outer)
    throw ModelError(place, "no earlier node gives '{}'", printable(name));
  return valueOf(*frame.outer, name, place);
}

std::optional<SmallVector<Size>> Importer::declaredShapeOf(const Frame &frame,
                                                           StringRef name) const {
  constexpr int kMostSteps = 8;
  for (int step = 0; step < kMostSteps && !name.empty() && !exportedBatch;
       ++step, name = frame.successors.lookup(name)) {
    const Declaration *declared = frame.declarationOf(name);
    auto isKnown = [&](const Dimension &each) {
      return each.size || symbols.contains(each.symbol);
    };
    if (declared && declared->shape && llvm::all_of(*declared->shape, isKnown))
      return llvm::map_to_vector(*declared->shape, [&](const Dimension &each) {
        return each.size ? Size(std::min(*each.size, kMaxElements + 1)) : symbols.at(each.symbol);
      });
  }
  return std::nullopt;
}

} // namespace nnc::frontend::onnx
