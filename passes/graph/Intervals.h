// The values that a tensor of integers can hold, whatever the inputs are.
#pragma once

#include "dialects/nn/Ops.h"

namespace nnc {

struct Interval {
  int64_t least = INT32_MIN, most = INT32_MAX;

  Interval join(Interval other) const {
    return {std::min(least, other.least), std::max(most, other.most)};
  }
  /// Whether each value is an index into `size` elements.
  bool isWithin(int64_t size) const { return least >= 0 && most < size; }
};

/// Of all elements of `integers`, or of those at `position` on its last axis.
Interval intervalOf(Value integers, std::optional<int64_t> position = {});

} // namespace nnc
