// Writes an item of each step of a binned scatter (passes/prepare/Binning.h).
#pragma once

#include "passes/emit/Slices.h"

namespace nnc::fusion {

/// Adds a share of a scatter of integers to one slice in shared memory, and that to the table.
void countInSlice(const Slice &slice);
/// Writes the records of a share of one band's updates.
void sortIntoBins(KernelContext &kernel, Evaluator &evaluator, const Group &group,
                  const SliceItem &item);
/// Adds up one bin, and writes its rows of the table, or makes the group's writes from them.
void sumBin(KernelContext &kernel, Evaluator &evaluator, const Group &group, const SliceItem &item);

/// The bits of each of a packed record's first two words that hold its place.
constexpr int64_t kPlaceBits = 8, kPlaceMask = (1 << kPlaceBits) - 1;

/// The number of the first record of `band`, among `records` with so many rows.
Value firstRecordOf(TileBuilder &b, Value records, int64_t bands, Value band, Value rowCount);

} // namespace nnc::fusion
