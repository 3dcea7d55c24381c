#include "compiler/frontend/Validation.h"

namespace nnc::frontend {
namespace {

namespace json = llvm::json;

json::Object readSplit(Settings &settings, const Node &node) {
  if (node.isMapping())
    node.expectKeys("'validation'", {"fraction", "seed"});
  const Node &given = node.isMapping() ? node.require("'validation'", "fraction") : node;
  double fraction = settings.evaluate(given).number("'validation'");
  if (fraction <= 0 || fraction >= 1)
    throw ModelError(given.place, "'validation' is a share of the training rows, such as 0.2");
  const Node *seed = node.find("seed");
  return json::Object{
      {"fraction", fraction},
      {"seed", seed ? settings.evaluate(*seed).integer("'seed'", 0, UINT32_MAX) : 0}};
}

json::Object readGoal(const Node &node, const Node *metrics) {
  if (node.isMapping())
    node.expectKeys("'keep_best'", {"min", "max"});
  if (node.isMapping() && node.entries.size() != 1)
    throw ModelError(node.place, "'keep_best' takes either 'min' or 'max'");
  const Node &name = node.isMapping() ? node.entries.front().value : node;
  SmallVector<StringRef> known{"loss"};
  if (metrics)
    for (const Node::Entry &metric : metrics->entries)
      known.push_back(metric.key.text);
  checkChoice(name.place, "the score of 'keep_best'", name.asText("a score"), known);
  if (node.isMapping() || name.text == "loss")
    return json::Object{{"score", name.text}, {"rises", node.find("max") != nullptr}};

  Syntax metric = parseExpression(*metrics->find(name.text));
  if (metric.kind != Syntax::Kind::Call || (metric.text != "accuracy" && metric.text != "psnr"))
    throw ModelError(node.place,
                     "say which is better: 'keep_best: {1}min: {0}{2}' or '{1}max: {0}{2}'",
                     name.text, "{", "}");
  return json::Object{{"score", name.text}, {"rises", true}};
}

} // namespace

void readValidation(Settings &settings, const Node &train, json::Object &manifest) {
  if (const Node *validation = train.find("validation"))
    manifest["validation"] = readSplit(settings, *validation);
  const Node *best = train.find("keep_best"), *patience = train.find("patience");
  if (!best && !patience)
    return;
  json::Object goal = best ? readGoal(*best, train.find("metrics"))
                           : json::Object{{"score", "loss"}, {"rises", false}};
  if (patience)
    goal["patience"] = settings.evaluate(*patience).integer("'patience'", 1, INT32_MAX);
  manifest["keep_best"] = std::move(goal);
}

} // namespace nnc::frontend
