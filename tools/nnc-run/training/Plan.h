// Which rows each step of a run takes. That follows from the step's number alone.
#pragma once

#include <algorithm>
#include <cstdint>

namespace nnc::runtime {

struct Plan {
  uint32_t rows = 1;
  /// At most `rows`.
  uint32_t batch = 1;
  uint32_t seed = 0;
  bool shuffle = true;
  /// In all, with those before a checkpoint.
  uint64_t steps = 0;

  uint64_t stepsInEpoch() const { return (uint64_t{rows} + batch - 1) / batch; }
  /// The last may be cut short.
  uint64_t epochs() const { return (steps + stepsInEpoch() - 1) / stepsInEpoch(); }

  // Steps count from 0, so these also say where a run stands after `step` steps.
  uint32_t epochAt(uint64_t step) const { return step / stepsInEpoch(); }
  uint32_t cursorAt(uint64_t step) const { return step % stepsInEpoch() * batch; }
  uint32_t batchAt(uint64_t step) const { return std::min(batch, rows - cursorAt(step)); }
};

} // namespace nnc::runtime
