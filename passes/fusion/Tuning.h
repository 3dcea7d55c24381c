// Chooses where to cut fusion, and the sizes of each region's tiles.
//
// Estimates of time (launches, bytes, busy multiprocessors) give the first cuts and an order of
// candidate sizes. Whether a candidate fits is not estimated: the region is written, placed and
// measured by the passes that will compile it. Where none fits, or a kernel binds too many buffers,
// a cut is made and the entry is planned again.
#pragma once

#include "passes/fusion/Cost.h"
#include "passes/fusion/KernelEmitter.h"
#include "passes/schedule/Footprint.h"

namespace nnc::fusion {

/// Measures each distinct kernel once, for all layers and entries.
class Footprints {
public:
  const Footprint &of(OwningOpRef<thread::KernelOp> kernel, const Device &device);

private:
  std::multimap<size_t, std::pair<OwningOpRef<thread::KernelOp>, Footprint>> known;
};

struct Launch {
  EmittedKernel kernel;
  thread::GridAttr grid;
  Cost cost;
};

/// The launches of `entry`, each of which fits the device, with their scratch memory reserved.
FailureOr<std::vector<Launch>> fuseEntry(nn::EntryOp entry, const Setting &setting,
                                         Buffers &buffers, Footprints &footprints);

} // namespace nnc::fusion
