// The tile sizes worth trying for a region, from its shapes and the device's speeds.
#pragma once

#include "passes/fusion/KernelEmitter.h"

namespace nnc::fusion {

/// The threads of a workgroup that multiplies matrices, and of one that does not.
constexpr int64_t kProductThreads = 128;
constexpr int64_t kMapThreads = 256;
/// Those of a workgroup whose part of a table takes all of a multiprocessor's memory.
constexpr int64_t kSliceThreads = 1024;
/// The fewest rows that are worth multiplying by a matrix.
constexpr int64_t kLeastProductRows = 16;

/// Fastest first, and ending with the smallest. The regions that `region` takes sums from, and its
/// own `threads`, are already sized.
SmallVector<Sizes> candidatesFor(const Region &region, const Setting &setting, int64_t maxWidth);

/// How many partial sums a sized region may leave.
int64_t partsFor(const Region &region, const Setting &setting);

/// Whether `region` is one product so large that the second cache limits it. It then takes the
/// largest tile that a multiprocessor can hold, and a deep ring hides the waits.
bool isBulkProduct(const Region &region, const Setting &setting);

} // namespace nnc::fusion
