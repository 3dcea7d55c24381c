// Chooses where to cut fusion, and the sizes of each region's tiles.
//
// Estimates of time (launches, bytes, busy multiprocessors) give the first cuts and an order of
// candidate sizes. Whether a candidate fits is not estimated: the region is written, placed and
// measured by the passes that will compile it. Where none fits, the region is cut and the entry is
// planned again.
#pragma once

#include "passes/fusion/KernelEmitter.h"

namespace nnc::fusion {

/// A plan for `entry` whose every launch fits the device. Null, after an error, if there is none.
std::unique_ptr<Plan> planEntry(nn::EntryOp entry, const Setting &setting, StringAttr scratch);

} // namespace nnc::fusion
