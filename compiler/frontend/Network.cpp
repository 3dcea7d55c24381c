#include "compiler/frontend/Network.h"

#include "compiler/frontend/Initializer.h"

#include "llvm/ADT/StringSet.h"

namespace nnc::frontend {
namespace {

ArrayRef<Node::Entry> section(const Node &root, StringRef key) {
  const Node *node = root.find(key);
  return node ? node->asMapping(formatText("'{}'", key)) : ArrayRef<Node::Entry>();
}

llvm::StringMap<Syntax> readDefines(ArrayRef<StringRef> defines, ArrayRef<Node::Entry> constants,
                                    bool hasLength) {
  auto known = llvm::map_to_vector(
      constants, [](const Node::Entry &entry) { return StringRef(entry.key.text); });
  if (hasLength)
    known.push_back("steps");
  llvm::StringMap<Syntax> values;
  for (StringRef define : defines) {
    PlacedText text{define};
    for (size_t at = 0; at <= define.size(); ++at)
      text.places.push_back(Place::getFromPointer(define.data() + at));
    Syntax value = parseAssignment(text);
    std::string name = value.keyword.text;
    if (name.empty())
      throw ModelError(text.placeOf(0), "-D takes NAME=VALUE");
    if (!llvm::is_contained(known, name))
      throw ModelError(text.placeOf(0), "the model has no constant '{}'{}", name,
                       suggest(name, known));
    values.insert_or_assign(name, std::move(value));
  }
  return values;
}

void readConstants(Settings &settings, ArrayRef<Node::Entry> constants,
                   const llvm::StringMap<Syntax> &overrides) {
  for (const Node::Entry &constant : constants)
    settings.scope.announce({constant.key.text, constant.key.place});
  for (const auto &[key, value] : constants) {
    Name name = readNewName(key);
    auto given = overrides.find(name.text);
    Term term = given == overrides.end() ? settings.evaluate(value)
                                         : settings.scope.evaluate(given->second);
    term.constant(formatText("'{}'", name.text));
    settings.trace.program.constants.try_emplace(name.text, Binding{term, name.place});
  }
}

Type readElementType(Builder &types, const Node *node) {
  StringRef name = node ? node->asText("'type'") : "f32";
  if (node)
    checkChoice(node->place, "an input's type", name, {"f32", "f16", "i32", "u8"});
  if (name == "f32" || name == "f16")
    return name == "f32" ? types.getF32Type() : types.getF16Type();
  return name == "i32" ? types.getI32Type() : types.getIntegerType(8, false);
}

Shape readInputShape(Settings &settings, const Node &node, StringRef what) {
  if (node.kind == Node::Kind::Null)
    throw ModelError(node.place, "{} needs a shape, such as [batch, 3]", what);
  for (const Node *size : node.items)
    if (size->kind == Node::Kind::Null || size->text == "None" || size->text == "-1")
      throw ModelError(size->place, "the one size that can vary is written 'batch'");
  return settings.evaluate(node).shape();
}

Network::Tensor readInput(Settings &settings, const Name &name, const Node &node) {
  std::string what = formatText("the input '{}'", name.text);
  if (node.isMapping())
    node.expectKeys(what, {"shape", "type", "grad"});
  Shape shape =
      readInputShape(settings, node.isMapping() ? node.require(what, "shape") : node, what);
  Type element = readElementType(settings.trace.builder, node.find("type"));
  nn::GlobalOp global = settings.trace.program.hostTensor(nn::Role::Input, name,
                                                          RankedTensorType::get(shape, element));
  if (const Node *grad = node.find("grad"); grad && settings.evaluate(*grad).boolean("'grad'")) {
    if (!isa<FloatType>(element))
      throw ModelError(grad->place, "{} holds integers, which have no gradient", what);
    global.setDifferentiable(true);
  }
  return {name, global};
}

Network::Tensor readFreeParameter(Settings &settings, const Name &name, const Node &node) {
  std::string what = formatText("the parameter '{}'", name.text);
  node.expectKeys(what, {"shape", "init"});
  Shape shape = settings.evaluate(node.require(what, "shape")).shape();
  Initializer initializer =
      readInitializer(settings.scope, parseExpression(node.require(what, "init")), shape);
  return {name, settings.trace.program.parameter(name, shape, initializer)};
}

} // namespace

Network::Network(Program &program, const Node &root, ArrayRef<StringRef> defines)
    : program(program) {
  for (const auto &[key, value] : section(root, "blocks"))
    program.blocks[readNewName(key).text] = readBlock(value, key.text);
  Settings settings(program);
  const Node *train = root.find("train");
  ArrayRef<Node::Entry> constants = section(root, "constants");
  llvm::StringMap<Syntax> overrides =
      readDefines(defines, constants, train && train->find("steps"));
  readConstants(settings, constants, overrides);
  if (overrides.contains("steps") && !program.constants.contains("steps"))
    definedSteps = settings.scope.evaluate(overrides.at("steps")).integer("'steps'", 1, INT32_MAX);
  for (const auto &[key, value] :
       root.require("a model", "inputs").limited("'inputs'").asMapping("'inputs'"))
    inputs.push_back(readInput(settings, readNewName(key), value));
  for (const auto &[key, value] : section(root, "params"))
    freeParameters.push_back(readFreeParameter(settings, readNewName(key), value));
  steps = readSteps(root.require("a model", "model"), "'model'");

  const Step &last = steps.back();
  const Node *listed = root.find("outputs");
  returnsLastStep = !listed;
  if (listed)
    outputs = readValueNames(*listed, "'outputs'");
  else
    outputs = {last.name.text.empty() ? Name{"output", last.body.place} : last.name};
}

void Network::run(Scope &scope) const {
  Trace &trace = scope.trace;
  for (const auto &[name, input] : inputs) {
    trace.builder.setLoc(input->getLoc());
    Expr x = trace.read(input);
    scope.defineArgument(name, x.element().isF16() ? toFloat(x) : x);
  }
  for (const auto &[name, parameter] : freeParameters) {
    trace.builder.setLoc(parameter->getLoc());
    scope.define(name, trace.read(parameter));
    trace.parameters[name.text] = parameter;
  }
  for (const Step &step : steps)
    scope.announce(step.name);
  Term result = scope.run(steps);
  if (steps.back().name.text.empty() && (returnsLastStep || !scope.lookup("output")))
    scope.define({"output", steps.back().body.place}, result);
}

std::vector<Name> readValueNames(const Node &list, StringRef what) {
  std::vector<Name> names;
  llvm::StringSet<> seen;
  for (const Node *item : list.limited(what).asList(what)) {
    if (!isDottedName(item->asText("a name")) || item->text == "_")
      throw ModelError(item->place, "{} lists names; compute '{}' in a step that has one", what,
                       item->text);
    if (!seen.insert(item->text).second)
      throw ModelError(item->place, "'{}' is listed twice", item->text);
    names.push_back({item->text, item->place});
  }
  if (names.empty())
    throw ModelError(list.place, "{} must name at least one value", what);
  return names;
}

} // namespace nnc::frontend
