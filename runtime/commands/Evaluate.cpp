// `nnc-run DIR eval`.
#include "runtime/commands/Destinations.h"
#include "runtime/commands/Overflow.h"
#include "runtime/commands/Scorer.h"
#include "runtime/commands/Weights.h"

namespace nnc::runtime {

void evaluate(const Options &options) {
  Destinations destinations(options);
  Session session(options);
  destinations.check(session);
  loadWeightsFor("eval", session, options);
  std::string split = options.split;
  if (split.empty() && options.inputs.empty())
    split = splitToScore(session);
  Inputs inputs = gatherInputs(session, "eval", options.inputs, split, session.classes);
  inputs.checkFor(Purpose::Scoring, session);
  Scores scores = Scorer(session, inputs, options.batch).score();
  checkForOverflow(session, "eval", inputs, scores.values);
  if (!options.save.empty()) {
    NamedArrays values;
    for (const auto &[name, value] : scores.values)
      values[name] = convert(value, Type::f32);
    writeSafetensors(options.save, values);
  }
  printScores(session, scores, options.json);
}

} // namespace nnc::runtime
