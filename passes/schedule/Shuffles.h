// Which holders of a `threads` layout can combine their values without shared memory.
#pragma once

#include "passes/schedule/Layouts.h"

namespace nnc {

/// By how much the numbers of two threads differ that are neighbours along `axis`.
inline int64_t holderDistance(const Geometry &geometry, int64_t axis) {
  return axis == 0 ? geometry.holders.cols : 1;
}

/// The largest aligned group of holders along `axis` that can shuffle; 1 if no two can.
inline int64_t shuffleGroup(const Geometry &geometry, int64_t axis, const Device &device) {
  return std::clamp<int64_t>(device.shuffleLanes / holderDistance(geometry, axis), 1,
                             axis == 0 ? geometry.holders.rows : geometry.holders.cols);
}

} // namespace nnc
