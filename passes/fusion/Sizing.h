// Chooses the sizes of each region's tiles.
//
// Estimates of time order the candidates. Whether one fits is not estimated: the region is written,
// placed and measured by the passes that will compile it.
#pragma once

#include "passes/fusion/KernelEmitter.h"
#include "passes/fusion/Knobs.h"
#include "passes/schedule/Footprint.h"

namespace nnc::fusion {

bool isWeightGradient(Operation *op);
/// The accumulators that a weight's gradient takes.
int64_t heldBy(Operation *gradient, Rows rows);
/// Whether each multiprocessor multiplies so many tiles of fragments that a launch is cheap.
bool isLong(const Region &region, const Setting &setting);
/// The threads that a region with products wants.
int64_t threadsFor(const Region &region, const Setting &setting);

/// Measures each distinct kernel once, for all layers and entries.
class Footprints {
public:
  const Footprint &of(OwningOpRef<thread::KernelOp> kernel, const Device &device);

private:
  std::multimap<size_t, std::pair<OwningOpRef<thread::KernelOp>, Footprint>> known;
};

/// Serves one launch.
class Sizer {
public:
  Sizer(const Plan &plan, const Setting &setting, const Knob &knob, const Cuts &cuts,
        Buffers &buffers, Footprints &footprints)
      : plan(plan), setting(setting), device(setting.device), knob(knob), cuts(cuts),
        footprints(footprints), unplaced(buffers) {}

  /// Returns the region that does not fit, if there is one.
  Region *sizeLaunch(ArrayRef<Region *> regions);

private:
  bool size(Region &region, Footprint &kernel);
  bool takeBest(ArrayRef<Sizes> candidates, Region &region, Footprint &kernel);

  const Plan &plan;
  const Setting &setting;
  const Device &device;
  const Knob &knob;
  const Cuts &cuts;
  Footprints &footprints;
  Scratch unplaced;
};

} // namespace nnc::fusion
