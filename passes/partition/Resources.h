// Cuts for a launch that takes more than a kernel may have.
#pragma once

#include "passes/partition/Partition.h"

namespace nnc::fusion {

// These two say whether they made a cut.

/// A group that holds a part of a table wants far more threads than matmuls can use.
bool cutForThreads(Partition &partition, const Launch &launch);

/// Compilers and drivers take more than linear time for a kernel, so its length is bounded.
bool cutForLength(Partition &partition, const Launch &launch);

// These two fail, with an error, if nothing is left to cut.

/// For a group of `launch` that fits in no tiling. Gives up the least first: the weights'
/// gradients, then the second half of the group, then freedom from spills.
LogicalResult cutForFootprint(Partition &partition, const Launch &launch, const Group &group);

/// For a launch that binds too many buffers. Halves it down to one root, and then that root's
/// expression.
LogicalResult cutForBindings(Partition &partition, const Plan &plan, const Launch &launch);

} // namespace nnc::fusion
