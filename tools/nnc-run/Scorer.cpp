#include "tools/nnc-run/Scorer.h"

#include "tools/nnc-run/Overflow.h"

namespace nnc::runtime {

Scores Scorer::score(const std::function<void()> &beforeChunk) {
  Stopwatch clock;
  NamedArrays values = eval.run(scoresOf(session), beforeChunk);
  return {.steps = eval.chunks(),
          .seconds = clock.seconds(),
          .values = std::move(values),
          .hiddenOverflow = rowOfHiddenOverflow(session, "eval")};
}

Tensors scoresOf(const Session &session) {
  Tensors outputs = session.writtenBy("eval");
  std::erase_if(outputs, [](const nnc_tensor_info *tensor) {
    return tensor->role != NNC_ROLE_OUTPUT || hasRows(*tensor);
  });
  return outputs;
}

std::string splitToScore(const Session &session) {
  if (!session.sources("test").empty())
    return "test";
  return session.settings.validation ? "validation" : "train";
}

} // namespace nnc::runtime
