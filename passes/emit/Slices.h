// Writes an item of a `Slices` group, which adds its share of a scatter's updates to one slice of
// the table, and leaves the sum as a partial.
#pragma once

#include "passes/emit/Evaluator.h"
#include "passes/prepare/Slicing.h"

namespace nnc::fusion {

struct SliceItem {
  Value number, parts, rowCount, rowTiles;
  /// The rows of a tile, and which of them lie within the batch.
  function_ref<std::pair<Index, Value>(Value tile)> rowsOf;
};

/// An item's slice and its updates.
struct Slice {
  Slice(KernelContext &kernel, Evaluator &evaluator, const Group &group, const SliceItem &item);

  /// Calls `body` for the item's tiles from `first` to `end`, with those rows entered.
  /// `trips` is a hint, as for any loop.
  ValueRange overTiles(Value first, Value end, ValueRange initial,
                       function_ref<SmallVector<Value>(Value valid, ValueRange carried)> body,
                       int64_t trips = kOverTiles);
  /// The rows of the slice that `indices` name, and which of the `valid` ones lie in it.
  std::pair<Value, Value> rowsNamedBy(Value indices, Value valid);

  KernelContext &kernel;
  TileBuilder &b;
  Accesses &accesses;
  Evaluator &evaluator;
  const Group &group;
  const SliceItem &item;
  nn::ScatterOp op;
  Slicing slicing;
  Type f32, i32;

  Value part, firstRow, rowCount;
  Index band, firstColumn;
  Columns columns;
};

/// For a GPU, whose threads add in no order.
void addInFixedPoint(const Slice &slice);
/// For a CPU, where a workgroup is one thread.
void addInOrder(const Slice &slice);

/// Where the element at a row-major `position` of a stored value lies.
Index storedPlace(const Plan &plan, Value value, const Index &position);

} // namespace nnc::fusion
