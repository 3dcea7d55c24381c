#include "tools/nnc-run/training/Rate.h"

namespace nnc::runtime {

std::optional<uint64_t> stepOfBadRate(Session &session) {
  uint32_t word = session.control("bad_rate");
  return word ? std::optional<uint64_t>(word - 1) : std::nullopt;
}

std::string describeBadRate(uint64_t step) {
  return concat(
      "the learning rate is negative or not finite at step ", step,
      "; write its schedule in terms of 'steps', which is the run's length, or bound it, ",
      "as in maximum(..., 0)");
}

void prepareSchedule(Session &session, uint64_t steps) {
  constexpr const char *kLookAhead = "nnc/check_rate";
  session.setControl("steps", steps);
  if (steps == 0 || !session.hasEntry(kLookAhead))
    return;
  session.run(kLookAhead);
  if (std::optional<uint64_t> step = stepOfBadRate(session))
    fail(NNC_INVALID_ARGUMENT, "cannot train for ", steps, " steps: ", describeBadRate(*step));
}

} // namespace nnc::runtime
