// The steps by which a search goes from one tiling of a group to another.
#pragma once

#include "dialects/Device.h"
#include "passes/plan/Group.h"

namespace nnc::fusion {

/// For each size of a tiling: +1 for the next larger one, or -1 for the next smaller.
struct Move {
  int rows = 0, cols = 0, lhsCols = 0, chunk = 0, stages = 0;
  bool togglesResident = false;
  /// Pads the rows of a weight's gradient with zeros, until a warpgroup MMA can take them.
  bool fillsWarpgroups = false;
};

/// Those that make sense for groups of the kind of `group`.
ArrayRef<Move> movesFor(const Group &group);

/// None if a size has nowhere to go, or if the result plainly cannot fit.
std::optional<Tiling> afterMove(const Move &move, const Group &group, const Device &device);

} // namespace nnc::fusion
