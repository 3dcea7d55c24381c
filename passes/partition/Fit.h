// Chooses where to cut fusion.
//
// Estimates of time (launches, bytes, busy multiprocessors) give the first cuts. Where no tile size
// fits, or a kernel binds too many buffers, one more is made and the entry is planned again.
#pragma once

#include "passes/plan/Cost.h"
#include "passes/tiling/Tiler.h"

namespace nnc::fusion {

struct Launch {
  EmittedKernel kernel;
  thread::GridAttr grid;
  Cost cost;
  /// The most samples whose rows it can number.
  int64_t maxBatch;
};

/// The launches of `entry`, each of which fits the device, with their scratch memory reserved.
FailureOr<std::vector<Launch>> fuseEntry(nn::EntryOp entry, const Setting &setting,
                                         Buffers &buffers, Footprints &footprints);

} // namespace nnc::fusion
