// Finds scratch memory for what the launches of an entry hand to each other.
//
// Values whose lives do not overlap share memory, and all entries share the arenas. Values with a
// batch have arenas of their own, which only the entries that store some need. So have the tables
// of scatters, since WGSL makes every access to their buffers atomic.
#pragma once

#include "passes/memory/Buffers.h"
#include "passes/plan/Plan.h"
#include "passes/plan/Setting.h"

namespace nnc::fusion {

/// Takes a tiled plan, and grows `buffers` to hold it. An arena holds no more than keeps to `limit`
/// at the tuned batch.
Scratch allocateScratch(const Plan &plan, const Setting &setting, int64_t limit,
                        NewBuffers &buffers);

/// Puts the same values together in a buffer, but takes less care over their offsets.
Scratch allocateForTrial(const Plan &plan, const Setting &setting, int64_t limit);

} // namespace nnc::fusion
