// How a tile is laid out in shared memory.
#pragma once

#include "passes/schedule/MatrixUnit.h"

#include "llvm/ADT/MapVector.h"

namespace nnc {

/// The matrix that holds a copy of a tile or window. With `padded` it is made of whole blocks.
tile::MatrixType sharedTypeFor(const Device &device, Type source, bool padded);

/// Copies `tile` to shared memory right where it is defined. `forMatrixUnit` says that the device's
/// matrix unit will read the copy.
tile::ToSharedOp toSharedAtDefinition(const Device &device, Value tile, bool forMatrixUnit);

/// The most `element`s that one access to shared memory moves.
int64_t longestRunOf(const Device &device, Type element);

/// Whether `tile` waits in registers for a late copy.
bool waitsInRegisters(Value tile);

/// The rows and columns of a matrix that is made of whole blocks.
tile::Extent paddedExtent(const Device &device, tile::MatrixType type);
/// The rows and columns that `copy` writes.
tile::Extent storedExtent(const Device &device, tile::ToSharedOp copy);

/// The elements of a shared array that a `tile.to_shared` or a `tile.pipeline_buffer` occupies.
struct SharedRange {
  Type element;
  int64_t offset, size, alignment;
};
/// None for any other op.
std::optional<SharedRange> sharedRangeOf(const Device &device, Operation *op);

/// What the matrices in a kernel's array of `element`s need of it, in elements.
int64_t alignmentOf(Type element, thread::KernelOp kernel, const Device &device);

/// The elements of each of a kernel's shared arrays, once its matrices have offsets.
using SharedArrays = llvm::SmallMapVector<Type, int64_t, 4>;
SharedArrays sharedArraysOf(thread::KernelOp kernel, const Device &device);

} // namespace nnc
