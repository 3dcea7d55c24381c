// Chooses the tiling of each group.
//
// Rules order the candidates. Whether one fits is not estimated: the group is emitted, and then
// scheduled and measured by the passes that will compile it.
#pragma once

#include "passes/plan/Plan.h"
#include "passes/tiling/Footprints.h"
#include "passes/tiling/TuningOptions.h"

namespace nnc::fusion {

struct Tiler {
  const Setting &setting;
  const TuningOption &option;
  Footprints &footprints;

  /// Tiles and schedules a launch of `plan`, after those before it. Returns the group that does not
  /// fit, if there is one.
  const Group *tile(const Plan &plan, Launch &launch) const;
};

} // namespace nnc::fusion
