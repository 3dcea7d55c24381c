// A backward pass frees activations while it makes the gradients of weights. The two lie in
// different buffers, as only activations grow with the batch. If the first buffer empties from its
// end and the second fills from its end, a host can let the second begin inside the first.
#pragma once

#include "passes/schedule/Allocator.h"

namespace nnc::fusion {

struct Placed {
  int64_t offset, bytes, alignment;
  Allocator::Life life;
};

int64_t endOf(ArrayRef<Placed> values);

/// Places the values of both buffers anew, so that the second can begin early, and gives where: at
/// the soonest, in bytes at `batch`. Those of `rows` are measured in bytes for each row. None if
/// they would then take more than `longestRow`.
std::optional<int64_t> arrangeForOverlap(SmallVector<Placed> &rows, SmallVector<Placed> &fixed,
                                         int64_t batch, int64_t longestRow);

} // namespace nnc::fusion
