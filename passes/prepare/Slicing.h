// Additions in shared memory are many times faster than those in device memory. So where a table
// gets many updates for its size, it is cut into slices that fit there, and each workgroup takes
// one slice and a share of the updates. On a CPU, where atomic additions are slow, a slice is a
// whole band.
#pragma once

#include "dialects/Device.h"
#include "dialects/nn/Ops.h"

namespace nnc {

/// How the table of a scatter of floats is cut. A slice is some columns of a run of rows.
struct Slicing {
  /// The first row of each run, and then the number of rows.
  SmallVector<int64_t> firstRows;
  /// The band of each run. A *band* is the range of rows that one position on the last axis of the
  /// indices can reach, such as a level of a hash grid. A slice reads only that position. All 0 if
  /// there are no bands.
  SmallVector<int64_t> bands;
  /// The columns in a slice, and in the table.
  int64_t columns = 1, width = 1;
  /// The words of fixed point that hold an element on a GPU: 1 or 2.
  int64_t limbs = 1;
  /// The workgroups that share the updates of a slice.
  int64_t splits = 1;
  /// What `choose` expects it to take on a multiprocessor.
  double cycles = 0;

  int64_t bandCount() const { return bands.back() + 1; }
  int64_t slices() const { return std::ssize(bands) * (width / columns); }
  /// The elements of the largest slice.
  int64_t mostElements() const;

  /// The fastest way for a batch of `batch`; none if additions in device memory are faster. All
  /// `indices` have one shape, which starts with the batch.
  static std::optional<Slicing> choose(ArrayRef<int64_t> table, ValueRange indices, int64_t limbs,
                                       const Device &device, int64_t batch);
  static Slicing of(nn::ScatterOp op);
  void attachTo(nn::ScatterOp op) const;
};

/// The same estimate for additions in device memory.
double cyclesInDeviceMemory(ArrayRef<int64_t> table, ValueRange indices, const Device &device,
                            int64_t batch);
/// The words of shared memory that a slice may take.
int64_t sliceWordsOf(const Device &device);

/// The first row of each band that `indices` reach in a table, and then `rows`. If there are no
/// bands, the table is one.
SmallVector<int64_t> findBands(ValueRange indices, int64_t rows);

/// The bands of a table in device memory that is too large for the last cache; 1 for any other.
int64_t bandsBeyondCache(nn::ScatterOp op, const Device &device);

/// The most rows of updates that a slice adds in one scale of fixed point.
constexpr int64_t kRowsPerScale = int64_t{1} << 16;

} // namespace nnc
