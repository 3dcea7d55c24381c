// Moves neighbouring elements of a tile between registers and memory as one vector.
#pragma once

#include "passes/schedule/distribute/Registers.h"

#include <numeric>

namespace nnc::distribution {

Pointer pointerInto(Registers &registers, const Matrix &matrix, Position position, Value condition);
/// The address of the run at `slot`, or `shift` columns further on.
Pointer pointerOf(Registers &registers, tile::LoadOp op, Slot slot, Offset shift = {});
Pointer pointerOf(Registers &registers, tile::StoreOp op, Slot slot, Offset shift = {});

/// The most elements that a thread can move at once for a load or store.
template <typename Op>
int64_t runLength(Op op, const Geometry &geometry) {
  if ((op.getStride() != 1 && op.getRun() == 1) || geometry.extent.cols == tile::kUniform)
    return 1;
  return std::gcd(std::gcd(geometry.run(), geometry.extent.cols), int64_t(op.getAlignment()));
}

/// Of two threads `distance` lanes apart, the first one's `y` changes places with the other's `x`.
std::array<Value, 2> trade(Registers &registers, Value x, Value y, int64_t distance);

/// The first slot of each run of `length` elements.
SmallVector<Slot> runsOf(const Geometry &geometry, int64_t length);

/// Loads `length` elements of type `element`, as registers.
SmallVector<Value> loadRun(Registers &registers, Pointer pointer, Type element, int64_t length);
/// The same, where `convert` makes a register of each element.
SmallVector<Value> loadRun(Registers &registers, Pointer pointer, Type element, int64_t length,
                           function_ref<Value(Value)> convert);
/// Unless `old` is null, that tile gets the word as it was, at `slot`.
void combineAtomically(Registers &registers, thread::AtomicKind kind, const Pointer &pointer,
                       Value value, Value old, Slot slot);
void storeRun(Registers &registers, Pointer pointer, Type element, ArrayRef<Value> values);

/// A 16x16 block of a matrix, as an operand of `mma.sync`.
struct Fragments {
  /// Where it starts, along the axis that a matmul keeps and the one that it sums.
  Offset outer, depth;
  /// Whether `depth` counts the matrix's columns.
  bool depthAcross = true;
  /// The order of its four quarters. The instruction wants each operand in consecutive registers:
  /// the left one's with the outer axis first, and the right one's with the depth first.
  bool depthFirst = false;
};

/// Two elements that are neighbours in depth: one register, or two of tf32.
using Pair = SmallVector<Value, 2>;
/// This lane's pair of each quarter.
std::array<Pair, 4> loadFragments(Registers &registers, const Matrix &matrix, Fragments block);
/// The row that this lane names to `ldmatrix` or `stmatrix` for `block`.
Offset fragmentRow(Positions &positions, tile::MatrixType type, Fragments block);

/// `first`, moved back to the last block of `size` if it is past that. The holders of padding then
/// compute a copy of that block, and read nothing outside the matrix.
inline Offset withinBlocks(Positions &positions, Offset first, int64_t size, int64_t block) {
  return positions.atMost(first, roundUp(size, block) - block);
}

} // namespace nnc::distribution
