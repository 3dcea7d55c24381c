#include "compiler/frontend/Call.h"

#include "compiler/frontend/Initializer.h"

#include "llvm/ADT/StringExtras.h"

namespace nnc::frontend {
namespace {

using Parameter = Signature::Parameter;

std::string quote(StringRef name) { return formatText("'{}'", name); }

const Parameter &matchKeyword(const Signature &signature, const Name &keyword, bool isMapping) {
  SmallVector<StringRef> known;
  for (const Parameter &parameter : signature.parameters) {
    if (parameter.name == keyword.text)
      return parameter;
    known.push_back(parameter.name);
  }
  if (isMapping)
    llvm::append_range(known, kStepKeys);
  throw ModelError(keyword.place, "'{}' has no argument '{}'{}", signature.name, keyword.text,
                   suggest(keyword.text, known));
}

const Parameter &matchPosition(const Signature &signature, size_t position, Place place) {
  ArrayRef<Parameter> parameters = signature.parameters;
  if (position < parameters.size() && !parameters[position].keywordOnly)
    return parameters[position];
  if (signature.name == "max" || signature.name == "min")
    throw ModelError(place,
                     "'{0}' takes its axis by keyword: write {0}(x, axis=...) to reduce, or "
                     "{0}imum(a, b) to compare elements",
                     signature.name);
  throw ModelError(place, "too many arguments for {}", signature.describe());
}

// People leave the tensor out because PyTorch's `Linear(3, 16)` and `ReLU()` get theirs later.
StringRef adviseOnTensor(const Syntax &call) {
  bool lacksTensor = call.operands.empty() || call.operands.front().kind == Syntax::Kind::Number ||
                     !call.operands.front().keyword.text.empty();
  return lacksTensor ? "; the tensor comes first, and '_' is the previous value" : "";
}

} // namespace

Signature::Signature(const char *declaration) {
  StringRef list;
  std::tie(name, list) = StringRef(declaration).drop_back().split('(');
  bool keywordOnly = false;
  for (StringRef parameter : llvm::split(list, ", ")) {
    auto [parameterName, fallback] = parameter.split('=');
    if (parameter == "*")
      keywordOnly = true;
    else
      parameters.push_back({parameterName, fallback, keywordOnly});
  }
}

Signature::Signature(StringRef name, ArrayRef<Name> arguments) : name(name) {
  for (const Name &argument : arguments)
    parameters.push_back({argument.text});
  parameters.push_back({"share", "None", true});
}

std::string Signature::describe() const {
  SmallVector<std::string> parts;
  for (auto [name, fallback, keywordOnly] : parameters) {
    if (keywordOnly && !llvm::is_contained(parts, "*"))
      parts.push_back("*");
    parts.push_back(fallback.empty() ? name.str() : formatText("{}={}", name, fallback));
  }
  return formatText("{}({})", name, llvm::join(parts, ", "));
}

bool Signature::takesSizesFromWeight() const {
  auto has = [&](StringRef wanted) {
    return llvm::any_of(parameters, [&](const Parameter &parameter) {
      return parameter.name == wanted && parameter.fallback == "None";
    });
  };
  return has("weight") && has("init");
}

Call::Call(Scope &scope, const Syntax &syntax, const Signature &signature)
    : scope(scope), syntax(syntax) {
  bool afterKeyword = false;
  for (auto [position, operand] : llvm::enumerate(syntax.operands)) {
    bool byKeyword = !operand.keyword.text.empty();
    if (afterKeyword && !byKeyword)
      throw ModelError(operand.place, "an argument after one with a keyword needs a keyword too");
    afterKeyword = byKeyword;
    bool isMapping = syntax.operands.front().kind == Syntax::Kind::Subject;
    const Parameter &parameter = byKeyword ? matchKeyword(signature, operand.keyword, isMapping)
                                           : matchPosition(signature, position, operand.place);
    if (!arguments.try_emplace(parameter.name, Argument{&operand}).second)
      throw ModelError(operand.keyword.place, "'{}' is given twice{}", parameter.name,
                       isMapping ? "; a mapping takes its first argument from 'input'" : "");
  }
  bool weightShowsSizes =
      signature.takesSizesFromWeight() && arguments.contains("weight") && has("weight");
  for (auto [position, parameter] : llvm::enumerate(signature.parameters)) {
    if (arguments.contains(parameter.name))
      continue;
    if (parameter.fallback.empty() && (position == 0 || !weightShowsSizes))
      throw ModelError(place(), "'{}' is missing from this call of {}{}", parameter.name,
                       signature.describe(),
                       signature.parameters.front().name == "x" ? adviseOnTensor(syntax) : "");
    StringRef fallback = parameter.fallback.empty() ? "None" : parameter.fallback;
    arguments[parameter.name].fallback = parseExpression(PlacedText{fallback, {place()}});
  }
}

const Syntax &Call::written(StringRef name) {
  const Argument &argument = arguments.at(name);
  return argument.given ? *argument.given : *argument.fallback;
}

const Term &Call::term(StringRef name) {
  std::optional<Term> &value = arguments.at(name).value;
  if (!value)
    value = scope.evaluate(written(name));
  return *value;
}

Expr Call::indices(StringRef name) {
  Expr x = tensor(name);
  if (isFloat(x))
    throw ModelError(term(name).place,
                     "'{}' must hold integers, but holds floats; give the input 'type: i32', or "
                     "use cast(x, i32)",
                     name);
  return toInteger(x);
}

double Call::number(StringRef name, double least, double most) {
  return term(name).number(quote(name), least, most);
}

int64_t Call::count(StringRef name, int64_t most) {
  return term(name).integer(quote(name), 1, most);
}

bool Call::boolean(StringRef name) { return term(name).boolean(quote(name)); }

StringRef Call::choice(StringRef name, ArrayRef<StringRef> choices) {
  const Syntax &argument = written(name);
  checkChoice(argument.place, quote(name),
              argument.kind == Syntax::Kind::Name ? StringRef(argument.text) : "", choices);
  return argument.text;
}

Term Call::apply(StringRef name, ArrayRef<Term> operands) {
  return scope.applyBlock(written(name), syntax, owner(), operands);
}

int64_t Call::staticSize(Expr x, int64_t axis) const {
  int64_t size = sampleSize(x, axis);
  frontend::require(place(), layers::checkStaticAxis(name(), x, axis));
  return size;
}

int64_t Call::sampleSize(Expr x, int64_t axis) const {
  if (layers::Check problem = layers::checkSampleAxis(name(), x, axis))
    throw ModelError(place(), "{}{}", problem->message,
                     x.rank() == 0 ? adviseOnTensor(syntax) : "");
  return x.shape()[axis < 0 ? axis + x.rank() : axis];
}

void Call::require(const layers::Check &problem) {
  if (problem)
    frontend::require(problem->argument.empty() ? place() : term(problem->argument).place, problem);
}

Value Call::valueAt(const Signature &signature, size_t position) const {
  if (position >= signature.parameters.size())
    return nullptr;
  const std::optional<Term> &term = arguments.at(signature.parameters[position].name).value;
  return term && term->ifTensor() ? term->ifTensor()->value() : nullptr;
}

nn::GlobalOp Call::state(StringRef name, ArrayRef<int64_t> shape, double initial) {
  scope.claimStep(syntax);
  Program &program = trace().program;
  nn::GlobalOp global = program.globals.get(
      program.locate(place()), nn::Role::State, formatText("{}.{}", owner().path, name),
      RankedTensorType::get(shape, trace().builder.getF32Type()));
  program.states.try_emplace(global, Initializer::constant(initial));
  return global;
}

Expr Call::parameter(StringRef name, ArrayRef<int64_t> shape, Initializer initializer) {
  auto [path, shared] = owner();
  std::string label = formatText("{}.{}", path, name);
  if (has("share") && has("init"))
    throw ModelError(written("init").place, "a layer that shares its parameters takes no 'init'");
  if (shared) {
    auto found = trace().parameters.find(label);
    if (found == trace().parameters.end())
      throw ModelError(place(), "there is no parameter '{}' for '{}' to share", label,
                       this->name());
    ArrayRef<int64_t> sharedShape = found->second.getTensorType().getShape();
    if (sharedShape != shape)
      throw ModelError(place(), "'{}' needs a {} of shape {}, but the shared '{}' has shape {}",
                       this->name(), name, describe(shape), label, describe(sharedShape));
    return trace().read(found->second);
  }

  scope.claimStep(syntax);
  if (trace().parameters.contains(label))
    throw ModelError(place(), "there is already a parameter called '{}'; rename this step", label);
  if (name == "weight" && has("init"))
    initializer = readInitializer(scope, written("init"), shape);
  nn::GlobalOp global = trace().program.parameter({label, place()}, shape, initializer);
  trace().parameters[label] = global;
  return trace().read(global);
}

Expr Call::computedWeight(ArrayRef<StringRef> layout) {
  if (!has("weight"))
    return {};
  Expr given = floats("weight");
  if (given.rank() != std::ssize(layout) || !nn::isStatic(given.value()))
    throw ModelError(term("weight").place,
                     "'{}' needs a weight of shape [{}], with sizes that are constants, but this "
                     "is {}",
                     name(), llvm::join(layout, ", "), term("weight").describe());
  return given;
}

Expr Call::weight(ArrayRef<int64_t> shape, const Initializer &initializer) {
  if (!has("weight"))
    return parameter("weight", shape, initializer);
  refuseInit();
  return computed("weight", shape);
}

Expr Call::optionalParameter(StringRef name, ArrayRef<int64_t> shape,
                             const Initializer &initializer) {
  bool isComputed = has(name) && !term(name).ifNumber();
  if (has(name) && !isComputed && boolean(name))
    return parameter(name, shape, initializer);
  if (name == "weight")
    refuseInit();
  return isComputed ? computed(name, shape) : Expr();
}

Expr Call::computed(StringRef name, ArrayRef<int64_t> shape) {
  Expr given = floats(name);
  if (given.shape() != shape)
    throw ModelError(term(name).place, "'{}' needs a {} of shape {}, but this has shape {}",
                     this->name(), name, describe(shape), describe(given.shape()));
  return given;
}

void Call::refuseInit() {
  if (has("init"))
    throw ModelError(written("init").place,
                     "'init' is for a weight that the layer makes, and this '{}' makes none",
                     name());
}

} // namespace nnc::frontend
