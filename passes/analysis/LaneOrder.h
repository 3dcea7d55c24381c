// A packed matrix in lane order gives each lane its share of a right operand in one load.
#pragma once

#include "dialects/Support.h"

namespace nnc::lane_order {

constexpr int64_t kSide = 16;

/// The digits of an element's row in its block, and then those of its column, highest first.
constexpr int64_t kRowDigits[] = {2, 4, 2}, kColumnDigits[] = {2, 8};

/// Their order in memory. In `mma.sync` the first two make the lane, and the others the element.
constexpr int64_t kStoredDigits[] = {4, 1, 3, 0, 2};

} // namespace nnc::lane_order
