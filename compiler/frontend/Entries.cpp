// The entries that need no `train` section.
#include "compiler/frontend/Sections.h"
#include "compiler/frontend/State.h"

namespace nnc::frontend {
namespace {

// The built-in entries, and the other commands of nnc-run.
constexpr StringRef kReservedEntries[] = {"infer",  "eval",    "grad", "forward", "backward",
                                          "update", "train",   "fit",  "init",    "prepare",
                                          "bench",  "profile", "tune", "devices"};

// Hosts have no booleans.
Type hostElement(Expr x) {
  return isBoolean(x) ? x.builder().getIntegerType(8, false) : x.element();
}

Block &bodyOf(nn::EntryOp entry) { return entry.getBodyRegion().front(); }

// Makes an input of the value `name`, in place of the steps that compute it.
void cutAt(EntryBuilder &builder, const Name &name) {
  Trace &trace = builder.trace;
  Term term = builder.scope.resolve(name);
  if (!term.ifTensor())
    throw ModelError(name.place, "'{}' is not a tensor, so it cannot be an input", name.text);
  Expr value = *term.ifTensor();
  if (value.value().use_empty())
    return;
  nn::GlobalOp input =
      trace.program.hostTensor(nn::Role::Input, name, value.type().clone(hostElement(value)));
  OpBuilder::InsertionGuard guard(trace.builder);
  trace.builder.setInsertionPointToStart(&bodyOf(builder.entry));
  trace.builder.setLoc(input.getLoc());
  Expr given = nn::read(trace.builder, input);
  value.value().replaceAllUsesWith((isBoolean(value) ? toInteger(given) != 0 : given).value());
}

void buildForward(const Network &network) {
  EntryBuilder builder(network, {"forward", network.outputs.front().place}, Mode::Training);
  builder.write(network.outputs);
  SmallVector<Value> outputs;
  for (nn::WriteOp write : builder.entry.getOps<nn::WriteOp>())
    outputs.push_back(write.getValue());
  builder.trace.statistics.write(builder.trace, outputs);
  builder.trace.removeDeadOps();
}

void buildUserEntry(const Network &network, const Name &name, const Node &node) {
  checkName(name);
  auto isNamesake = [&](nn::EntryOp entry) { return entry.getLabel() == name.text; };
  if (llvm::is_contained(kReservedEntries, name.text) ||
      llvm::any_of(network.program.module.getOps<nn::EntryOp>(), isNamesake))
    throw ModelError(name.place, "'{}' is a built-in entry or command; choose another name",
                     name.text);
  std::string what = formatText("the entry '{}'", name.text);
  if (node.isMapping())
    node.expectKeys(what, {"from", "to", "set"});

  EntryBuilder builder(network, name, Mode::Inference);
  const Node *set = node.find("set");
  if (!set || node.find("to"))
    builder.write(readValueNames(node.isMapping() ? node.require(what, "to") : node, what));
  if (set)
    assignState(network, builder.scope, *set);
  if (const Node *from = node.find("from"))
    for (const Name &value : readValueNames(*from, "'from'"))
      if (llvm::none_of(network.inputs, [&](auto &input) { return input.name.text == value.text; }))
        cutAt(builder, value);
  builder.trace.removeDeadOps();

  for (nn::GradOp grad : bodyOf(builder.entry).getOps<nn::GradOp>())
    if (!layers::sourcesOf(grad.getValues().front()).contains(grad.getSources().front()))
      throw ModelError(name.place, "{} needs a grad(y, x), but starts between 'x' and 'y'", what);
}

} // namespace

EntryBuilder::EntryBuilder(const Network &network, const Name &name, Mode mode)
    : network(network),
      entry(network.program.globals.addEntry(network.program.locate(name.place), name.text)),
      trace(network.program, bodyOf(entry), mode), scope(trace) {
  network.run(scope);
}

void EntryBuilder::write(const Name &output, Expr value) {
  trace.builder.setLoc(trace.program.locate(output.place));
  if (isBoolean(value))
    value = convert(toInteger(value), hostElement(value));
  if (network.halfOutputs.contains(output.text)) {
    if (!isFloat(value))
      throw ModelError(output.place, "'{}' holds integers, so it cannot be an f16 output",
                       output.text);
    value = convert(value, trace.builder.getF16Type());
  }
  nn::write(trace.program.hostTensor(nn::Role::Output, output, value.type()), value);
}

void EntryBuilder::write(ArrayRef<Name> values) {
  for (const Name &name : values) {
    trace.builder.setLoc(trace.program.locate(name.place));
    write(name, trace.tensor(scope.resolve(name)));
  }
}

bool buildInfer(const Network &network) {
  Place place = network.outputs.front().place;
  EntryBuilder builder(network, {"infer", place}, Mode::Inference);
  builder.write(network.outputs);
  builder.trace.removeDeadOps();
  if (builder.trace.standardizations.empty())
    return false;
  EntryBuilder measuring(network, {"measure", place}, Mode::Inference);
  for (const layers::Standardization &each : measuring.trace.standardizations)
    each.measure(measuring.trace);
  measuring.trace.removeDeadOps();
  return true;
}

void buildEntries(const Network &network, const Node *entries) {
  buildForward(network);
  if (entries)
    for (const auto &[key, value] : entries->limited("'entries'").asMapping("'entries'"))
      buildUserEntry(network, {key.text, key.place}, value);
}

void buildInit(Program &program) {
  Trace trace(program, bodyOf(program.globals.addEntry(program.module.getLoc(), "init")),
              Mode::Inference);
  Expr seed = trace.control("seed");
  for (auto &[parameter, initializer] : program.parameters) {
    trace.builder.setLoc(parameter.getLoc());
    nn::write(parameter, initializer.draw(seed, parameter));
  }
  for (auto &[state, initializer] : program.states) {
    trace.builder.setLoc(state.getLoc());
    nn::write(state,
              convert(initializer.draw(seed, state), state.getTensorType().getElementType()));
  }
  trace.removeDeadOps();
}

} // namespace nnc::frontend
