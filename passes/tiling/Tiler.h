// Chooses the tiling of each group's tiles.
//
// Estimates of time order the candidates. Whether one fits is not estimated: the group is written,
// placed and measured by the passes that will compile it.
#pragma once

#include "passes/emit/KernelEmitter.h"
#include "passes/tiling/TuningOptions.h"
#include "passes/schedule/Footprint.h"

namespace nnc::fusion {

bool isWeightGradient(Operation *op);
/// The accumulators that a weight's gradient takes.
int64_t heldBy(Operation *gradient, Rows rows);
/// Whether each multiprocessor multiplies so many tiles of fragments that a launch is cheap.
bool isLong(const Group &group, const Setting &setting);
/// The threads that a group with matmuls wants.
int64_t threadsFor(const Group &group, const Setting &setting);

/// Measures each distinct kernel once, for all layers and entries.
class Footprints {
public:
  const Footprint &of(OwningOpRef<thread::KernelOp> kernel, const Device &device);

private:
  std::multimap<size_t, std::pair<OwningOpRef<thread::KernelOp>, Footprint>> known;
};

/// Serves one launch.
class Tiler {
public:
  Tiler(const Plan &plan, const Setting &setting, const TuningOption &option, const Cuts &cuts,
        Buffers &buffers, Footprints &footprints)
      : plan(plan), setting(setting), device(setting.device), option(option), cuts(cuts),
        footprints(footprints), unplaced(buffers) {}

  /// Returns the group that does not fit, if there is one.
  Group *sizeLaunch(ArrayRef<Group *> groups);

private:
  bool size(Group &group, Footprint &kernel);
  bool takeBest(ArrayRef<Tiling> candidates, Group &group, Footprint &kernel);

  const Plan &plan;
  const Setting &setting;
  const Device &device;
  const TuningOption &option;
  const Cuts &cuts;
  Footprints &footprints;
  Scratch unplaced;
};

} // namespace nnc::fusion
