// What a fusion group can hold on a device.
#pragma once

#include "dialects/Device.h"

namespace nnc::fusion {

/// The widest value in a group of whole rows. A cache holds more than a workgroup's registers.
inline int64_t widestRow(const Device &device) { return device.scratchpad ? 256 : 1024; }

/// The same for a group with no matmul, whose registers are free for a norm of a wide layer.
inline int64_t widestRowOfMaps(const Device &device) {
  return device.scratchpad ? 16 * std::min<int64_t>(device.threads, 256) : widestRow(device);
}

/// A side of a packed matrix. Blocks read their windows of it unmasked, so the longer the side, the
/// wider the blocks that its padding allows.
inline int64_t paddedSide(int64_t size) {
  return roundUp(size, size > 2048 ? 256 : size > 64 ? 64 : 16);
}

/// The largest block of a wider matmul's result on a CPU.
constexpr int64_t kCpuBlockSide = 64;

/// The longest recomputed row that a group holds whole; it streams longer ones. Where values pass
/// from matmul to matmul in registers, a long tile costs least.
inline int64_t longestHeldRow(const Device &device) {
  return device.chainsInRegisters() ? 128 : 32;
}

} // namespace nnc::fusion
