// Chooses layouts, and says what a layout gives each thread.
#pragma once

#include "passes/schedule/MatrixUnit.h"

namespace nnc {

/// One of a thread's registers: element `element` of its block number (`down`, `across`).
struct Slot {
  int64_t down = 0, across = 0, element = 0;
};

/// A tile of some extent in some layout. A uniform axis counts as one row or column.
class Geometry {
public:
  /// A null layout is that of a scalar.
  Geometry(tile::LayoutAttr layout, tile::Extent extent, const Device &device);
  Geometry(Type type, const Device &device)
      : Geometry(tile::layoutOf(type), tile::extentOf(type), device) {}

  tile::LayoutKind kind;
  tile::Extent extent;
  /// The size of a block, and the grid of holders.
  tile::Extent block, holders;
  /// A holder has runs of this many blocks, one below the other.
  int64_t height = 1;
  /// The blocks that a holder has, down and across.
  tile::Extent repeats;
  /// The elements of a block that one thread has.
  int64_t elements;

  /// How many of a thread's elements lie side by side in a row, from a multiple of that number on.
  int64_t run() const;
  /// The least row and column that `slot` has in any thread.
  tile::Extent least(Slot slot) const;
  /// Whether `slot` is within the tile in some thread.
  bool isLive(Slot slot) const;
  /// The one slot that stands for all with the same value, along uniform axes.
  Slot canonical(Slot slot) const;
  /// All live slots, in row-major order of blocks.
  SmallVector<Slot> slots() const;
};

/// Fails, with an error, if a matmul would run on a unit whose shape no layout describes yet.
LogicalResult checkMatrixUnits(thread::KernelOp kernel, const Device &device);

inline bool holdsFragments(Type type) {
  tile::LayoutAttr layout = tile::layoutOf(type);
  return layout && layout.getKind() == tile::LayoutKind::Fragments;
}

class LayoutChooser {
public:
  LayoutChooser(thread::KernelOp kernel, const Device &device)
      : context(kernel.getContext()), device(device), threads(int64_t(kernel.getThreads())) {}

  tile::LayoutAttr forDot(tile::DotOp dot) const;
  /// Whether each warp holds whole rows of the result, and so can take `a` from its registers.
  bool takesRegisters(tile::DotOp dot) const;
  /// Whether it can be a warpgroup MMA, which reads its matrix straight from shared memory.
  bool usesWarpgroups(tile::DotOp dot) const;
  /// For a tile that only loads, maps and stores touch: wide accesses, and few idle threads.
  tile::LayoutAttr forMaps(tile::Extent extent) const;
  tile::LayoutAttr withFewestRegisters(tile::Extent extent) const;
  /// One element for each thread: atomics have no vectors, but neighbouring threads' are coalesced.
  tile::LayoutAttr forAtomics(tile::Extent extent) const;
  /// For a load that is copied to shared memory: 16 bytes for each thread, and up to a cache line
  /// of each row for neighbouring threads.
  tile::LayoutAttr forCopy(tile::TileType type) const;
  tile::LayoutAttr ofThreads(int64_t width, int64_t down) const;

private:
  tile::LayoutAttr forMultiplyAdds(tile::DotOp dot) const;

  MLIRContext *context;
  const Device &device;
  int64_t threads;
};

} // namespace nnc
