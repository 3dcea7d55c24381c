// The section `train`.
#include "compiler/frontend/Classifier.h"
#include "compiler/frontend/Schedules.h"
#include "compiler/frontend/Sections.h"
#include "compiler/frontend/State.h"
#include "compiler/frontend/Turns.h"
#include "compiler/frontend/Validation.h"
#include "dialects/nn/Loops.h"
#include "dialects/nnc/Dialect.h"
#include "passes/graph/Lookups.h"

namespace nnc::frontend {
namespace {

// A comparison, an integer or a `detach` on every path leaves the gradients zero, as in `accuracy`.
void warnIfNothingIsTrained(Program &program, Expr loss, const Turn &turn) {
  llvm::SetVector<Value> reached;
  reached.insert(loss.value());
  for (size_t next = 0; next < reached.size(); ++next) {
    Operation *op = reached[next].getDefiningOp();
    auto read = dyn_cast<nn::ReadOp>(op);
    if (read && turn.trained.contains(program.globals.lookup(read.getGlobal())))
      return;
    if (isa<FloatType>(nn::typeOf(reached[next]).getElementType()) && !isa<nn::DetachOp>(op))
      reached.insert_range(op->getOperands());
    if (auto start = dyn_cast<nn::PreviousOp>(op))
      reached.insert(nn::carryOf(start).getNext());
  }
  if (!turn.trained.empty())
    emitWarning(program.locate(turn.loss->place),
                "the loss has no gradient for any parameter, so training will change nothing");
}

void warnIfNothingIsSparse(Program &program, nn::ObjectiveOp objective, Place place) {
  for (nn::ReadOp read : objective.getOps<nn::ReadOp>()) {
    nn::GlobalOp global = program.globals.lookup(read.getGlobal());
    if (global.getRole() == nn::Role::Parameter && global.getDifferentiable() &&
        (global.getSparse() || isOnlyLookedUp(read)))
      return;
  }
  emitWarning(program.locate(place),
              "'sparse' changes nothing, since no trained parameter is only looked up; look up "
              "first and compute afterwards, or leave it out");
}

nn::ObjectiveOp addObjective(Program &program, const Turn &turn) {
  auto builder = OpBuilder::atBlockEnd(program.module.getBody());
  auto objective =
      nn::ObjectiveOp::create(builder, program.locate(turn.name.place), turn.optimizer.settings,
                              turn.clipNorm ? builder.getF64FloatAttr(*turn.clipNorm) : nullptr);
  if (turn.every > 1)
    objective.setEvery(turn.every);
  objective.setAccumulates(turn.accumulates);
  if (turn.name.text.empty())
    return objective;
  objective.setTurn(turn.name.text);
  objective.setTrainedAttr(builder.getArrayAttr(llvm::map_to_vector(
      turn.trained, [](nn::GlobalOp each) -> Attribute { return FlatSymbolRefAttr::get(each); })));
  return objective;
}

nn::ObjectiveOp buildObjective(const Network &network, const Turn &turn, const Node &train) {
  Program &program = network.program;
  nn::ObjectiveOp objective = addObjective(program, turn);
  Trace trace(program, objective.getBodyRegion().emplaceBlock(), Mode::Training);
  Scope scope(trace);
  network.run(scope);
  Expr loss = evaluateScalar(scope, parseExpression(*turn.loss), "the loss");
  Expr rate = evaluateRate(scope, turn.optimizer.rate);
  warnIfNothingIsTrained(program, loss, turn);
  trace.statistics.write(trace, loss.value());
  if (turn.set)
    assignState(network, scope, *turn.set);
  addParameterSettings(scope, train, turn.trained);
  nn::MinimizeOp::create(trace.builder, program.locate(turn.optimizerNode->place), loss.value(),
                         rate.value());
  trace.removeDeadOps();
  // A count of kept rows is one number for a whole step, and a turn's update could change it.
  if (objective.getTurn() && !objective.getOps<nn::PositionsOp>().empty())
    throw ModelError(turn.loss->place, "the loss of a turn cannot depend on 'compact'");
  if (turn.optimizer.settings.contains("sparse"))
    warnIfNothingIsSparse(program, objective,
                          turn.optimizerNode->entries.front().value.find("sparse")->place);
  return objective;
}

/// Returns what `findClassifier` finds.
std::optional<llvm::json::Object> buildEval(const Network &network, ArrayRef<Turn> turns,
                                            const Node &train) {
  EntryBuilder builder(network, {"eval", train.place}, Mode::Inference);
  Expr total;
  for (const Turn &turn : turns) {
    Expr loss = evaluateScalar(builder.scope, parseExpression(*turn.loss), "the loss");
    total = total ? total + loss : loss;
  }
  std::optional<llvm::json::Object> classifier = findClassifier(builder);
  builder.write({"loss", turns.front().loss->place}, total);
  if (const Node *metrics = train.find("metrics")) {
    for (const auto &[key, value] : metrics->limited("'metrics'").asMapping("'metrics'")) {
      Syntax metric = parseExpression(value);
      if (key.text == "loss")
        throw ModelError(key.place, "the loss is always reported; give this metric another name");
      builder.write(readNewName(key), evaluateScalar(builder.scope, metric, "a metric"));
    }
  }
  builder.trace.removeDeadOps();
  return classifier;
}

void readDecay(Settings &settings, const Node &ema) {
  double decay = settings.evaluate(ema).number("'ema'", 0);
  if (decay >= 1)
    throw ModelError(ema.place, "'ema' must be less than 1, such as 0.99");
  attr::Ema::set(settings.trace.program.module, settings.trace.builder.getF64FloatAttr(decay));
}

llvm::json::Object readSchedule(Settings &settings, const Node &train) {
  if (train.find("steps") && train.find("epochs"))
    throw ModelError(train.find("epochs")->place, "give 'steps' or 'epochs', not both");
  llvm::json::Object schedule{{"seed", 0}, {"shuffle", true}};
  for (const char *key : {"batch", "steps", "epochs"})
    if (const Node *node = train.find(key))
      schedule[key] = settings.evaluate(*node).integer(formatText("'{}'", key), 1, INT32_MAX);
  if (const Node *seed = train.find("seed"))
    schedule["seed"] = settings.evaluate(*seed).integer("'seed'", 0, UINT32_MAX);
  if (const Node *shuffle = train.find("shuffle"))
    schedule["shuffle"] = settings.evaluate(*shuffle).boolean("'shuffle'");
  return schedule;
}

} // namespace

std::vector<std::string> markParameters(Program &program, const Node &train) {
  std::vector<std::string> stopped;
  if (const Node *freeze = train.find("freeze"))
    for (nn::GlobalOp parameter : matchList(program, *freeze, "'freeze'")) {
      if (parameter.getDifferentiable())
        stopped.push_back(parameter.getLabel().str());
      parameter.setDifferentiable(false);
      program.frozen.insert(parameter);
    }
  return stopped;
}

llvm::json::Object buildTraining(const Network &network, const Node &train) {
  for (const auto &[key, value] : train.entries)
    if (llvm::is_contained({"lr", "learning_rate", "momentum", "weight_decay"},
                           StringRef(key.text)))
      throw ModelError(key.place, "'{}' belongs to the optimizer, as in optimizer: {}", key.text,
                       kOptimizerExample);
  if (train.isList())
    throw ModelError(train.place, "'train' must be a mapping, but is a list; several losses go "
                                  "under its key 'turns'");
  train.expectKeys("'train'", kTrainKeys);
  Settings settings(network.program);
  std::vector<Turn> turns = readTurns(settings, train);
  if (const Node *ema = train.find("ema"))
    readDecay(settings, *ema);
  std::optional<llvm::json::Object> classifier = buildEval(network, turns, train);
  auto objectives = llvm::map_to_vector(
      turns, [&](const Turn &turn) { return buildObjective(network, turn, train); });
  llvm::json::Object schedule = readSchedule(settings, train);
  readValidation(settings, train, schedule);
  if (classifier)
    schedule["classifier"] = std::move(*classifier);
  if (network.definedSteps)
    schedule["steps"] = *network.definedSteps;
  objectives.front().setSteps(schedule.getInteger("steps"));
  objectives.front().setEpochs(schedule.getInteger("epochs"));
  return schedule;
}

} // namespace nnc::frontend
