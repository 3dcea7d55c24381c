// How a tile is laid out in shared memory.
#pragma once

#include "passes/schedule/MatrixUnit.h"

#include "llvm/ADT/MapVector.h"

namespace nnc {

/// The matrix that holds a copy of a tile or window. With `padded` it is made of whole blocks.
tile::MatrixType stagedType(const Device &device, Type source, bool padded);

/// Copies `tile` to shared memory right where it is defined. `forMatrixUnit` says that the device's
/// matrix unit will read the copy.
tile::StageOp stageAtDefinition(const Device &device, Value tile, bool forMatrixUnit);

/// The rows and columns that `stage` writes.
tile::Extent storedExtent(const Device &device, tile::StageOp stage);
/// The elements that `stage` takes up.
int64_t storedSize(const Device &device, tile::StageOp stage);

/// The elements of each of a kernel's shared arrays, once its matrices have offsets.
using SharedArrays = llvm::SmallMapVector<Type, int64_t, 4>;
SharedArrays sharedArraysOf(thread::KernelOp kernel, const Device &device);

} // namespace nnc
