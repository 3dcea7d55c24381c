// `nnc-run DIR eval`.
#include "tools/nnc-run/Destinations.h"
#include "tools/nnc-run/Gather.h"
#include "tools/nnc-run/Overflow.h"
#include "tools/nnc-run/Scorer.h"
#include "tools/nnc-run/Weights.h"

namespace nnc::runtime {

void evaluate(const Options &options) {
  Destinations destinations(options);
  Session session(options);
  destinations.check(session);
  loadWeightsFor("eval", session, options);
  std::string split = options.split;
  if (split.empty() && options.inputs.empty())
    split = splitToScore(session);
  Inputs inputs = gatherToRun(session, "eval", options, split);
  inputs.checkFor(Purpose::Scoring, session);
  Scores scores = Scorer(session, inputs, options.batch).score();
  checkForOverflow(session, "eval", inputs, scores.values, scores.hiddenOverflow);
  if (!options.save.empty()) {
    NamedArrays values;
    for (const auto &[name, value] : scores.values)
      values[name] = convert(value, Type::f32);
    writeSafetensors(options.save, values);
  }
  printScores(session, scores, options.json);
}

} // namespace nnc::runtime
