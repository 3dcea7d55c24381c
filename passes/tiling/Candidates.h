// The tile tiling worth trying for a group, from its shapes and the device's speeds.
#pragma once

#include "passes/emit/KernelEmitter.h"

namespace nnc::fusion {

/// The threads of a workgroup that multiplies matrices, and of one that does not.
constexpr int64_t kMatmulThreads = 128;
constexpr int64_t kMapThreads = 256;
/// Those of a workgroup whose part of a table takes all of a multiprocessor's memory.
constexpr int64_t kSliceThreads = 1024;
/// The fewest rows that are worth multiplying by a matrix.
constexpr int64_t kLeastMatmulRows = 16;

/// Fastest first, and ending with the smallest. The groups that `group` takes sums from, and its
/// own `threads`, are already sized.
SmallVector<Tiling> candidatesFor(const Group &group, const Setting &setting, int64_t maxWidth);

/// How many partial sums a sized group may leave.
int64_t partsFor(const Group &group, const Setting &setting);

/// Whether `group` is one matmul so large that the second cache limits it. It then takes the
/// largest tile that a multiprocessor can hold, and a deep ring hides the waits.
bool isBulkMatmul(const Group &group, const Setting &setting);

} // namespace nnc::fusion
