#include "compiler/frontend/Scope.h"

#include "compiler/frontend/Imports.h"
#include "compiler/frontend/Initializer.h"
#include "compiler/frontend/Operators.h"
#include "compiler/frontend/functions/Functions.h"

#include "llvm/Support/SaveAndRestore.h"

namespace nnc::frontend {
namespace {

// Lists are copied, so `b = [a, a]`, `c = [b, b]`, ... doubles at each step. Their terms count as
// work.
size_t countTerms(const Term &term, Place place, size_t depth = 0) {
  if (depth > layers::kMaxRank)
    throw ModelError(place, "this list nests more than {} deep", layers::kMaxRank);
  size_t count = 1;
  if (const Term::List *items = term.ifList())
    for (const Term &item : *items)
      count += countTerms(item, place, depth + 1);
  return count;
}

} // namespace

void Scope::defineArgument(const Name &name, const Term &term) {
  define(name, term);
  if (!previous)
    previous = term;
}

void Scope::define(const Name &name, const Term &term) {
  auto refuse = [&](Place first) {
    throw ModelError(name.place, "'{}' is already defined; a name is assigned once", name.text)
        .note(first, "it is first defined here");
  };
  for (const Bindings *global : {&trace.program.constants, &trace.program.namedSizes})
    if (auto found = global->find(name.text); !caller && found != global->end())
      refuse(found->second.definition);
  auto [binding, isNew] = values.try_emplace(name.text, Binding{term, name.place});
  if (!isNew)
    refuse(binding->second.definition);
  if (trace.parameters.contains(prefix + name.text))
    throw ModelError(name.place, "'{}' is already the name of a parameter", name.text);
  if (caller && !trace.loopSteps)
    if (auto [inner, isFirst] = trace.innerValues.try_emplace(valuePrefix + name.text, term);
        !isFirst)
      inner->second.reset();
}

std::optional<Term> Scope::lookup(StringRef name) {
  if (name == "_")
    return previous;
  if (name == "batch")
    return Term(Size(kBatch) * trace.loopSteps.value_or(1));
  if (name == "step")
    return trace.control("step");
  // A tensor and not a constant, so that no shape can differ between the modes.
  if (name == "training")
    return trace.tensor(Number::boolean(trace.mode == Mode::Training));
  if (auto value = values.find(name); value != values.end())
    return value->second.term;
  if (auto found = trace.parameters.find(prefix + name.str()); found != trace.parameters.end())
    return trace.read(found->second);
  for (const Bindings *global : {&trace.program.constants, &trace.program.namedSizes})
    if (auto found = global->find(name); found != global->end())
      return found->second.term;
  if (auto inner = trace.innerValues.find(valuePrefix + name.str());
      inner != trace.innerValues.end() && !announced.contains(name))
    return inner->second;
  for (const Scope *scope = this; name == "repetition" && scope; scope = scope->caller)
    if (scope->current.index)
      return Number::integer(double(*scope->current.index));
  if (name == "steps" && !modelDefines(name))
    return trace.control(name);
  return std::nullopt;
}

bool Scope::modelDefines(StringRef name) const {
  return caller ? caller->modelDefines(name) : values.contains(name) || announced.contains(name);
}

Term Scope::resolve(const Name &name) {
  if (std::optional<Term> term = lookup(name.text)) {
    term->place = name.place;
    return *term;
  }
  if (name.text == "_")
    throw ModelError(name.place, "there is no previous value here");
  if (auto later = announced.find(name.text); later != announced.end())
    throw ModelError(name.place, "'{}' is used before it is defined", name.text)
        .note(later->second, "it is defined here");
  if (trace.innerValues.contains(valuePrefix + name.text))
    throw ModelError(name.place, "one step calls several blocks that define '{}'; split it",
                     name.text);
  if (name.text == "repetition")
    throw ModelError(name.place, "'repetition' has a value only in a step that has 'repeat'");
  if (llvm::is_contained({"yes", "no", "on", "off"}, StringRef(name.text).lower()))
    throw ModelError(name.place, "unknown name '{}'; write true or false", name.text);
  if (isFunction(name.text))
    throw ModelError(name.place, "'{0}' is a function, not a value; call it as {0}(...)",
                     name.text);
  if (caller && caller->lookup(name.text))
    throw ModelError(name.place,
                     "a block sees only its arguments and the constants; pass '{}' as an argument",
                     name.text);
  SmallVector<StringRef> known;
  llvm::append_range(known, llvm::make_first_range(values));
  llvm::append_range(known, llvm::make_first_range(trace.program.constants));
  llvm::append_range(known, llvm::make_first_range(trace.program.namedSizes));
  for (StringRef parameter : llvm::make_first_range(trace.parameters))
    if (parameter.consume_front(prefix))
      known.push_back(parameter);
  known.append({"batch", "steps"});
  throw ModelError(name.place, "unknown name '{}'{}", name.text, suggest(name.text, known));
}

bool Scope::isFunction(StringRef name) const {
  return trace.program.blocks.contains(name) || findFunction(name);
}

Term Scope::run(ArrayRef<Step> steps) {
  for (auto [position, step] : llvm::enumerate(steps)) {
    previous = runStep(step, position);
    if (!step.name.text.empty())
      defineResults(step, *previous);
  }
  current = {};
  return *previous;
}

void Scope::defineResults(const Step &step, const Term &result) {
  if (step.moreNames.empty())
    return define(step.name, result);
  const Term::List *items = result.ifList();
  if (!items || items->size() != step.moreNames.size() + 1)
    throw ModelError(step.name.place, "these are {} names, but the step gives {}",
                     step.moreNames.size() + 1, result.describe());
  define(step.name, items->front());
  for (auto [name, item] : llvm::zip_equal(step.moreNames, llvm::drop_begin(*items)))
    define(name, item);
}

Term Scope::runStep(const Step &step, size_t position) {
  current = {step.name.text.empty() ? std::to_string(position) : step.name.text};
  subject = step.input ? evaluate(*step.input) : previous;
  const Syntax &body = step.body;
  if (body.kind == Syntax::Kind::Name && step.name.text.empty() &&
      (isFunction(body.text) || !lookup(body.text)))
    return evaluate(applyToSubject({body.text, body.place}));

  int64_t repeat = step.repeat ? evaluate(*step.repeat).integer("'repeat'", 1, kMaxRepeat) : 1;
  for (int64_t repetition = 0; repetition < repeat; ++repetition) {
    if (step.repeat)
      current = {current.name, formatText(".{}", repetition), repetition};
    subject = evaluate(body);
    if (step.activation)
      subject = evaluate(*step.activation);
    previous = subject;
  }
  return *subject;
}

Term Scope::evaluate(const Syntax &syntax) {
  llvm::SaveAndRestore nested(trace.nesting, trace.nesting + 1);
  if (trace.nesting > kMaxEvaluationDepth)
    throw ModelError(syntax.place, "blocks and expressions nest more than {} deep",
                     kMaxEvaluationDepth);
  ++trace.program.progress;
  Location outer = trace.builder.getLoc();
  if (syntax.kind != Syntax::Kind::Number && syntax.kind != Syntax::Kind::List) {
    trace.program.spend(syntax.place, kWorkPerExpression);
    trace.builder.setLoc(trace.program.locate(syntax.place));
  }
  Term term = evaluateByKind(syntax);
  trace.builder.setLoc(outer);

  trace.checkNewOps(syntax.place);
  // A name's list is copied, and unlike a literal may be far longer than the file, so it costs
  // more.
  size_t workPerTerm = syntax.kind == Syntax::Kind::Name ? 8 : 1;
  trace.program.spend(syntax.place, countTerms(term, syntax.place) * workPerTerm);
  term.place = syntax.place;
  return term;
}

Term Scope::evaluateOn(const Term &value, const Syntax &syntax) {
  llvm::SaveAndRestore<std::optional<Term>> given(subject, value);
  return evaluate(syntax);
}

Term Scope::evaluateByKind(const Syntax &syntax) {
  auto evaluateOperands = [&] {
    Term::List terms;
    for (const Syntax &operand : syntax.operands)
      terms.push_back(evaluate(operand));
    return terms;
  };
  switch (syntax.kind) {
  case Syntax::Kind::Number:
    return syntax.number;
  case Syntax::Kind::Name:
    return resolve({syntax.text, syntax.place});
  case Syntax::Kind::Subject:
    return subject ? *subject : resolve({"_", syntax.place});
  case Syntax::Kind::List:
    return evaluateOperands();
  case Syntax::Kind::Operator:
    return applyOperator(trace, {syntax.text, syntax.place}, evaluateOperands());
  case Syntax::Kind::Call:
    return evaluateCall(syntax);
  case Syntax::Kind::Index:
    return applyIndex(*this, syntax);
  case Syntax::Kind::None:
  case Syntax::Kind::Ellipsis:
  case Syntax::Kind::Slice:
    break;
  }
  throw ModelError(syntax.place, "'{}' has a meaning only in an index", syntax.text);
}

Term Scope::evaluateCall(const Syntax &call) {
  trace.program.spend(call.place, kWorkPerOperation);
  const auto &blocks = trace.program.blocks;
  if (auto block = blocks.find(call.text); block != blocks.end())
    return callBlock(block->second, call);
  const Function *function = findFunction(call.text);
  if (!function)
    rejectFunction(call);
  Call bound(*this, call, function->signature);
  Term result = function->build(bound);
  if (const Expr *tensor = result.ifTensor())
    trace.applications.push_back({function->signature.name, bound.valueAt(function->signature, 0),
                                  bound.valueAt(function->signature, 1), tensor->value()});
  return result;
}

void Scope::rejectFunction(const Syntax &call) const {
  SmallVector<StringRef> known(llvm::make_first_range(trace.program.blocks));
  known.append(functionNames());
  ArrayRef<Syntax> operands = call.operands;
  bool isStep = !operands.empty() && operands.front().kind == Syntax::Kind::Subject;
  // A step that is one bare word may be a misspelled value too.
  if (isStep && operands.size() == 1)
    llvm::append_range(known, llvm::make_first_range(values));

  std::string advice = didYouMean(call.text, known);
  if (isStep && llvm::is_contained(kStepKeys, call.text))
    advice = "; as a key of a step, it belongs under the step's function";
  else if (isStep && operands.size() == 2 && operands.back().kind == Syntax::Kind::Call &&
           operands.back().keyword.text.empty())
    advice = formatText("; to name a step, write '{} = ...'", call.text);
  else if (values.contains(StringRef(call.text).rsplit('.').first) &&
           StringRef(call.text).contains('.'))
    advice = "; a tensor has no methods, so write sum(x) or transpose(x)";
  throw ModelError(call.place, "unknown function '{}'{}", call.text,
                   advice.empty() ? "; 'nnc functions' lists them" : advice);
}

Term Scope::callBlock(const UserBlock &block, const Syntax &call) {
  trace.program.spend(call.place, trace.nesting + block.arguments.size() * kWorkPerExpression);
  checkRecursion(call.text, call.place);
  Signature signature(call.text, block.arguments);
  Call bound(*this, call, signature);
  Owner owner = bound.owner();
  auto operands = llvm::map_to_vector(
      block.arguments, [&](const Name &argument) { return bound.term(argument.text); });
  return runBlock(call.text, call, owner, operands);
}

Term Scope::applyBlock(const Syntax &name, const Syntax &call, const Owner &owner,
                       ArrayRef<Term> operands) {
  auto block = trace.program.blocks.find(name.text);
  if (name.kind != Syntax::Kind::Name || block == trace.program.blocks.end()) {
    SmallVector<StringRef> known(llvm::make_first_range(trace.program.blocks));
    throw ModelError(name.place, "'{}' needs the name of one of the model's blocks{}", call.text,
                     suggest(name.text, known));
  }
  checkRecursion(name.text, name.place);
  if (size_t taken = block->second.arguments.size(); taken != operands.size())
    throw ModelError(name.place, "the block '{}' takes {} arguments, but this '{}' gives it {}",
                     name.text, taken, call.text, operands.size());
  return runBlock(name.text, call, owner, operands);
}

void Scope::checkRecursion(StringRef block, Place place) const {
  for (const Scope *scope = this; scope->caller; scope = scope->caller)
    if (scope->blockName == block)
      throw ModelError(place, "the block '{}' calls itself, which would never end", block);
}

Term Scope::runBlock(StringRef name, const Syntax &call, const Owner &owner,
                     ArrayRef<Term> operands) {
  const UserBlock &block = trace.program.blocks.find(name)->second;
  if (block.import)
    return block.import->run(*this, call, owner, operands);
  Scope inner(trace);
  inner.caller = this;
  inner.calledAt = &call;
  inner.blockName = name;
  inner.prefix = owner.path + ".";
  inner.valuePrefix = valuePrefix + current.name + current.repetition + ".";
  if (std::max(owner.path.size(), inner.valuePrefix.size() - 1) > kMaxPathLength)
    throw ModelError(call.place,
                     "the names of the steps that lead here have more than {} characters together",
                     kMaxPathLength);
  inner.sharesParameters = owner.shared;
  for (auto [argument, operand] : llvm::zip_equal(block.arguments, operands))
    inner.defineArgument(argument, operand);
  try {
    for (const FreeParameter &parameter : block.parameters)
      inner.declare(parameter);
    Term last = inner.run(block.steps);
    Term::List results;
    for (const Name &result : block.results)
      results.push_back(inner.resolve(result));
    return results.empty() ? last : results.size() == 1 ? results.front() : Term(results);
  } catch (ModelError &error) {
    throw std::move(error).note(call.place, "in this call of '{}'", name);
  }
}

void Scope::declare(const FreeParameter &parameter) {
  const auto &[name, sizes, init] = parameter;
  if (auto argument = values.find(name.text); argument != values.end())
    throw ModelError(name.place, "'{}' is already an argument of this block", name.text);
  std::string label = prefix + name.text;
  Shape shape = evaluate(sizes).shape();
  auto earlier = trace.parameters.find(label);
  if (sharesParameters) {
    if (earlier == trace.parameters.end() ||
        earlier->second.getTensorType().getShape() != ArrayRef(shape))
      throw ModelError(name.place, "there is no parameter '{}' of shape {} to share", label,
                       describe(shape));
    return;
  }
  caller->claimStep(*calledAt);
  if (earlier != trace.parameters.end())
    throw ModelError(name.place, "there is already a parameter called '{}'", label);
  trace.parameters[label] =
      trace.program.parameter({label, name.place}, shape, readInitializer(*this, init, shape));
}

Owner Scope::ownerFor(const Syntax *share) const {
  if (!share)
    return {prefix + current.name + current.repetition, sharesParameters};
  if (share->kind != Syntax::Kind::Name && share->kind != Syntax::Kind::Number)
    throw ModelError(share->place, "'share' must name a step");
  // Of two steps that repeat, each repetition shares with its counterpart.
  for (const std::string &path :
       {prefix + share->text + current.repetition, prefix + share->text}) {
    auto first = trace.parameters.lower_bound(path + ".");
    if (first != trace.parameters.end() && first->first.starts_with(path + "."))
      return {path, true};
  }
  llvm::SetVector<StringRef> known;
  for (StringRef parameter : llvm::make_first_range(trace.parameters))
    if (parameter.consume_front(prefix) && parameter.contains('.'))
      known.insert(parameter.rsplit('.').first);
  throw ModelError(share->place, "no earlier step called '{}' has parameters of its own{}",
                   share->text, suggest(share->text, known.getArrayRef()));
}

void Scope::claimStep(const Syntax &call) {
  if (current.name.empty())
    throw ModelError(call.place, "'{}' makes parameters, so it must stand in a step of the model",
                     call.text);
  if (current.parameterMaker && current.parameterMaker != &call)
    throw ModelError(call.place, "parameters are named after their step, so a step holds one call "
                                 "that makes them; split this step in two")
        .note(current.parameterMaker->place, "the other call is here");
  current.parameterMaker = &call;
  if (caller)
    caller->claimStep(*calledAt);
}

} // namespace nnc::frontend
