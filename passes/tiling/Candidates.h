// The tilings that are worth trying for a group, from its shapes and the device's data.
#pragma once

#include "passes/plan/Group.h"
#include "passes/plan/Setting.h"

#include <bit>

namespace nnc::fusion {

/// The fewest rows that are worth multiplying by a matrix.
constexpr int64_t kLeastMatmulRows = 16;
/// Each split of a split-K matmul costs a copy of its result, so it should sum a few tiles.
constexpr int64_t kTilesPerSplit = 4;

/// A group to be tiled. The groups whose partial sums it reads are tiled already.
struct TilingProblem {
  const Group &group;
  const Setting &setting;
  int64_t threads;
  /// Of a split-K matmul: its part of the work of all those in its launch.
  double share = 1;
  /// Of a `Bands` group: the columns that one band gives.
  int64_t bandColumns = 1;
  /// Whether only tilings with late copies are wanted.
  bool copiesLate = false;

  int64_t rows() const { return group.rowsAt(setting.batch); }
  /// The widest value that a tile holds.
  int64_t widest() const;
  /// What all tilings of the group have in common.
  Tiling base() const;
  /// For a group that holds a part of a table, with about so many elements in a tile.
  Tiling forTable(int64_t elements) const;
  /// The largest block of a matmul's result, up to `side` square, that leaves work for every
  /// multiprocessor. Its width divides the padded width of the packed matrix.
  Tiling forBins() const;
  Tiling forBlocks(int64_t side) const;
  /// Keeps a tile within one matrix of a batched matmul.
  void fitToMatrices(Tiling &tiling) const;
  /// How many partial sums the group may leave, given the rest of its tiling.
  int64_t splits() const;
};

/// For a device whose tiles must fit in registers and a scratchpad: the fastest first, and the
/// smallest last.
SmallVector<Tiling> gpuTilings(const TilingProblem &problem);
/// For a device whose tiles lie in a cache, where any tiling fits.
Tiling cpuTiling(const TilingProblem &problem);

/// Whether `group` is one matmul so large that the L2 cache's bandwidth limits it. It then takes
/// the largest tile that a multiprocessor can hold, and a deep pipeline hides the latency.
bool isBulkMatmul(const Group &group, const Setting &setting);

inline int64_t powerAbove(int64_t value) { return int64_t(std::bit_ceil(uint64_t(value))); }
inline int64_t powerBelow(int64_t value) {
  return int64_t(std::bit_floor(uint64_t(std::max<int64_t>(value, 1))));
}

} // namespace nnc::fusion
