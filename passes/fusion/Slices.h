// Writes an item of a `Slices` region, which adds its share of a scatter's updates to one slice of
// the table, in shared memory:
//
//     for each chunk of the item's tiles
//       scale = what lets the magnitudes of the chunk's updates just fill a word
//       slice = 0; slice[index] += round(update * scale), in no order
//       the item's partial += slice / scale
//
// Integers have the same sum in any order, so a run repeats bit for bit. A chunk is no longer for a
// larger batch, so neither is the scale coarser.
#pragma once

#include "passes/fusion/Evaluator.h"

namespace nnc::fusion {

struct SliceItem {
  Value number, parts, rowTiles;
  /// The rows of a tile, and which of them lie within the batch.
  function_ref<std::pair<Index, Value>(Value tile)> rowsOf;
};

void emitSlice(KernelContext &kernel, Evaluator &evaluator, const Region &region,
               const SliceItem &item);

/// Where the element at a row-major `position` of a stored value lies.
Index storedPlace(const Plan &plan, Value value, const Index &position);

} // namespace nnc::fusion
