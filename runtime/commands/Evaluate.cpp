// `nnc-run DIR eval`.
#include "runtime/commands/Destinations.h"
#include "runtime/commands/Scorer.h"

namespace nnc::runtime {

void evaluate(const Options &options) {
  Session session(options);
  checkDestinations(options, session);
  std::string split = options.split;
  if (split.empty() && options.inputs.empty())
    split = splitToScore(session);
  Inputs inputs = gatherInputs(session, "eval", options.inputs, split, session.classes);
  Scorer scorer(session, inputs, options.batch);
  Scores scores = scorer.score();
  scorer.explain(scores);
  if (!options.save.empty()) {
    NamedArrays values;
    for (const auto &[name, value] : scores.values)
      values[name] = convert(value, Type::f32);
    writeSafetensors(options.save, values);
  }
  printScores(session, scores, options.json);
}

} // namespace nnc::runtime
