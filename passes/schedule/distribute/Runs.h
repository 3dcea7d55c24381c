// Moves neighbouring elements of a tile between registers and memory as one vector.
#pragma once

#include "passes/schedule/distribute/Registers.h"

namespace nnc::distribution {

/// Where an access starts, and whether it happens; a null condition is true.
struct Place {
  Value memory;
  std::pair<Value, int64_t> address;
  Value condition;
};

/// The first slot of each run of `length` elements.
SmallVector<Slot> runsOf(const Geometry &geometry, int64_t length);

/// Loads `length` elements of type `element`, as registers.
SmallVector<Value> loadRun(Registers &registers, Place place, Type element, int64_t length);
void storeRun(Registers &registers, Place place, Type element, ArrayRef<Value> values);

/// The four pairs of a 16x16 block of fragments; a pair of tf32 is two registers. `outer` and
/// `depth` are where the block starts, and `depthAcross` tells whether `depth` counts columns.
using Pair = SmallVector<Value, 2>;
std::array<Pair, 4> loadFragments(Registers &registers, const Matrix &matrix, Offset outer,
                                  Offset depth, bool depthAcross);
/// The row that this lane names to `ldmatrix` or `stmatrix` for such a block.
Offset fragmentRow(Positions &positions, tile::MatrixType type, Offset outer, Offset depth,
                   bool depthAcross);

/// `first`, moved back to the last block of `size` if it is past that. The holders of padding then
/// compute a copy of that block, and read nothing outside the matrix.
inline Offset withinBlocks(Positions &positions, Offset first, int64_t size, int64_t block) {
  return positions.atMost(first, roundUp(size, block) - block);
}

} // namespace nnc::distribution
