// Which part of a device multiplies matrices of a given type.
#pragma once

#include "dialects/Device.h"
#include "dialects/tile/Ops.h"

namespace nnc {

/// The columns in a panel of a matrix that `ldmatrix` reads: 8 rows of it are then contiguous.
constexpr int64_t kFragmentPanel = 8;

/// The layout of the accumulators; `Threads` stands for plain multiply-adds.
inline tile::LayoutKind matrixUnitFor(const Device &device, Type element, bool tf32) {
  const MatrixUnit *unit = device.subgroupUnitFor(element, tf32);
  if (!unit)
    return tile::LayoutKind::Threads;
  return unit->holdsFragments() ? tile::LayoutKind::Fragments : tile::LayoutKind::Opaque;
}

inline tile::LayoutKind matrixUnitFor(const Device &device, tile::DotOp dot) {
  return matrixUnitFor(device, tile::elementOf(dot.getB().getType()), dot.getTf32());
}

} // namespace nnc
