#include "compiler/frontend/Network.h"

#include "compiler/frontend/Imports.h"
#include "compiler/frontend/Initializer.h"

namespace nnc::frontend {
namespace {

ArrayRef<Node::Entry> section(const Node &root, StringRef key) {
  const Node *node = root.find(key);
  return node ? node->asMapping(formatText("'{}'", key)) : ArrayRef<Node::Entry>();
}

SmallVector<StringRef> definableNames(const Node &root) {
  SmallVector<StringRef> known;
  for (StringRef key : {"constants", "sizes"})
    for (const Node::Entry &entry : section(root, key))
      known.push_back(entry.key.text);
  if (const Node *train = root.find("train"); train && train->find("steps"))
    known.push_back("steps");
  return known;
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

/// Returns the batch to tune for, if that is among them.
std::optional<int64_t> readSizes(Settings &settings, ArrayRef<Node::Entry> sizes,
                                 const llvm::StringMap<Syntax> &overrides) {
  Program &program = settings.trace.program;
  if (sizes.size() > kMaxSizes)
    throw ModelError(sizes.back().key.place, "a model can have at most {} sizes", kMaxSizes);
  std::optional<int64_t> batch;
  for (const auto &[key, value] : sizes) {
    auto given = overrides.find(key.text);
    Term term = given == overrides.end() ? settings.evaluate(value)
                                         : settings.scope.evaluate(given->second);
    int64_t tuned = term.integer(formatText("the size '{}'", key.text), 1, kMaxElements);
    if (key.text == "batch") {
      batch = tuned;
      continue;
    }
    Name name = readNewName(key);
    if (auto constant = program.constants.find(name.text); constant != program.constants.end())
      throw ModelError(name.place, "'{}' is both a constant and a size", name.text)
          .note(constant->second.definition, "the constant is here");
    Size size = program.sizes.declare(name.text, tuned, program.locate(name.place));
    program.namedSizes.try_emplace(name.text, Binding{Term(size), name.place});
  }
  return batch;
}

bool namesSize(const Program &program, const Syntax &syntax) {
  return (syntax.kind == Syntax::Kind::Name && program.namedSizes.contains(syntax.text)) ||
         llvm::any_of(syntax.operands,
                      [&](const Syntax &part) { return namesSize(program, part); });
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
      throw ModelError(size->place,
                       "a size that varies needs a name: 'batch', or one under 'sizes'");
  return settings.evaluate(node).shape();
}

Network::Tensor readInput(Settings &settings, const Name &name, const Node &node) {
  std::string what = formatText("the input '{}'", name.text);
  if (node.isMapping())
    node.expectKeys(what, {"shape", "type", "grad"});
  const Node &written = node.isMapping() ? node.require(what, "shape") : node;
  Shape shape = readInputShape(settings, written, what);
  Type element = readElementType(settings.trace.builder, node.find("type"));
  nn::GlobalOp global = settings.trace.program.hostTensor(nn::Role::Input, name,
                                                          RankedTensorType::get(shape, element));
  if (const Node *grad = node.find("grad"); grad && settings.evaluate(*grad).boolean("'grad'")) {
    if (!isa<FloatType>(element))
      throw ModelError(grad->place, "{} holds integers, which have no gradient", what);
    global.setDifferentiable(true);
  }
  Syntax sizes = parseExpression(written);
  return {name, global,
          namesSize(settings.trace.program, sizes) ? std::optional(sizes) : std::nullopt};
}

Network::Tensor makeParameter(Settings &settings, const FreeParameter &parameter) {
  Shape shape = settings.scope.evaluate(parameter.shape).shape();
  Initializer initializer = readInitializer(settings.scope, parameter.init, shape);
  return {parameter.name, settings.trace.program.parameter(parameter.name, shape, initializer)};
}

Network::Tensor readState(Settings &settings, const Name &name, const Node &node) {
  std::string what = formatText("the state '{}'", name.text);
  if (node.isMapping())
    node.expectKeys(what, {"shape", "type", "init"});
  Term sizes = settings.evaluate(node.isMapping() ? node.require(what, "shape") : node);
  Shape shape = sizes.shape();
  if (llvm::any_of(shape, nn::isDynamic))
    throw ModelError(sizes.place,
                     "{0} outlasts a run, so it needs a fixed shape; give it the most rows that it "
                     "will need, and use {1}[arange(batch)]",
                     what, name.text);
  const Node *type = node.find("type"), *init = node.find("init");
  if (type)
    checkChoice(type->place, "a state's type", type->asText("'type'"), {"f32", "i32", "u8"});
  Program &program = settings.trace.program;
  nn::GlobalOp global = program.globals.get(
      program.locate(name.place), nn::Role::State, name.text,
      RankedTensorType::get(shape, readElementType(settings.trace.builder, type)));
  program.states.try_emplace(global,
                             init ? readInitializer(settings.scope, parseExpression(*init), shape)
                                  : Initializer::constant(0));
  return {name, global};
}

} // namespace

llvm::StringMap<Syntax> readDefines(const Sources &sources, ArrayRef<StringRef> known) {
  llvm::StringMap<Syntax> values;
  for (StringRef define : sources.defines) {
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

Network::Network(Program &program, const Node &root) : program(program) {
  for (const auto &[key, value] : section(root, "blocks"))
    program.blocks[readNewName(key).text] = readBlock(value, key.text);
  Settings settings(program);
  llvm::StringMap<Syntax> overrides = readDefines(program.sources, definableNames(root));
  readConstants(settings, section(root, "constants"), overrides);
  for (const auto &[key, value] : section(root, "imports"))
    if (!program.blocks.try_emplace(readNewName(key).text, readImport(settings.scope, value))
             .second)
      throw ModelError(key.place, "'{}' is both an import and a block", key.text);
  tunedBatch = readSizes(settings, section(root, "sizes"), overrides);
  if (overrides.contains("steps") && !program.constants.contains("steps") &&
      !program.namedSizes.contains("steps"))
    definedSteps = settings.scope.evaluate(overrides.at("steps")).integer("'steps'", 1, INT32_MAX);
  for (const auto &[key, value] :
       root.require("a model", "inputs").limited("'inputs'").asMapping("'inputs'"))
    inputs.push_back(readInput(settings, readNewName(key), value));
  for (const FreeParameter &parameter : readFreeParameters(root.find("params")))
    freeParameters.push_back(makeParameter(settings, parameter));
  if (const Node *state = root.find("state"))
    for (const auto &[key, value] : state->limited("'state'").asMapping("'state'"))
      states.push_back(readState(settings, readNewName(key), value));
  steps = readSteps(root.require("a model", "model"), "'model'");

  const Step &last = steps.back();
  const Node *listed = root.find("outputs");
  returnsLastStep = !listed;
  if (listed && listed->isMapping())
    readTypedOutputs(*listed);
  else if (listed)
    outputs = readValueNames(*listed, "'outputs'");
  else
    outputs = {last.name.text.empty() ? Name{"output", last.body.place} : last.name};
  if (!listed)
    llvm::append_range(outputs, last.moreNames);
}

void Network::readTypedOutputs(const Node &mapping) {
  Node names{.kind = Node::Kind::List, .place = mapping.place};
  for (const auto &[key, type] : mapping.entries) {
    names.items.push_back(&key);
    if (type.kind == Node::Kind::Null)
      continue;
    checkChoice(type.place, "an output's type", type.asText("a type"), {"f32", "f16"});
    if (type.text == "f16")
      halfOutputs.insert(key.text);
  }
  outputs = readValueNames(names, "'outputs'");
}

void Network::defineTensors(Scope &scope) const {
  Trace &trace = scope.trace;
  for (const auto &[name, input, _] : inputs) {
    trace.builder.setLoc(input->getLoc());
    Expr x = trace.read(input);
    scope.defineArgument(name, x.element().isF16() ? toFloat(x) : x);
  }
  for (const auto &[name, parameter, _] : freeParameters) {
    trace.builder.setLoc(parameter->getLoc());
    scope.define(name, trace.read(parameter));
    trace.parameters[name.text] = parameter;
  }
  for (const auto &[name, state, _] : states) {
    trace.builder.setLoc(state->getLoc());
    scope.define(name, trace.read(state));
  }
}

void Network::run(Scope &scope) const {
  defineTensors(scope);
  for (const Step &step : steps) {
    scope.announce(step.name);
    for (const Name &name : step.moreNames)
      scope.announce(name);
  }
  Term result = scope.run(steps);
  if (steps.back().name.text.empty() && (returnsLastStep || !scope.lookup("output")))
    scope.define({"output", steps.back().body.place}, result);
}

} // namespace nnc::frontend
