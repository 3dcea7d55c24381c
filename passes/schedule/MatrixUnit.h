// Which part of a device multiplies matrices of a given type.
#pragma once

#include "dialects/Device.h"
#include "dialects/tile/Ops.h"

namespace nnc {

/// The side of a warp's block of fragments.
constexpr int64_t kFragmentBlock = 16;
/// The columns in a panel of a matrix that `ldmatrix` reads: 8 rows of it are then contiguous.
constexpr int64_t kFragmentPanel = 8;

/// The layout of the accumulators; `Threads` stands for plain multiply-adds.
inline tile::LayoutKind matrixUnitFor(const Device &device, Type element, bool tf32) {
  if (device.fragments && (tf32 || bytesOf(element) == 2))
    return tile::LayoutKind::Fragments;
  if ((device.cooperativeSize != 0 && element.isF16()) ||
      (device.cooperativeBfloat && element.isBF16()))
    return tile::LayoutKind::Opaque;
  return tile::LayoutKind::Threads;
}

inline tile::LayoutKind matrixUnitFor(const Device &device, tile::DotOp dot) {
  return matrixUnitFor(device, tile::elementOf(dot.getB().getType()), dot.getTf32());
}

/// The side of the blocks that the device's matrix unit works on; 1 if it has none.
inline int64_t matrixBlockOf(const Device &device) {
  return device.fragments ? kFragmentBlock : std::max<int64_t>(device.cooperativeSize, 1);
}

} // namespace nnc
