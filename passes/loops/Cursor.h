// Loops over the elements of a tile, and the values of tiles at one position of such loops.
#pragma once

#include "passes/loops/LoopBuilder.h"

namespace nnc::loops {

/// A position in a tile of some extent: a vector of elements, or the one element of a scalar.
/// Vectors lie along a row, or down the rows if the tile does not vary along a row.
class Cursor {
public:
  /// `rowStart` is where to put code that is the same along the row, if that is not here.
  Cursor(LoopBuilder &builder, tile::Extent extent, Value row, Value col,
         Operation *rowStart = nullptr);

  /// The elements of `value` here: a scalar if they are the same in all lanes.
  Value get(Value value);
  /// Like `get`, but computes a stored tile rather than reading it, and `get` gives that from now
  /// on.
  Value define(Value value) {
    Value elements = compute(value.getDefiningOp());
    return known[value] = elements;
  }

  /// Writes the elements here of a stored tile of the cursor's extent.
  void set(Value tile, Value elements);
  void store(tile::StoreOp op);
  void atomic(tile::AtomicOp op);
  void accumulate(tile::AccumulateOp op);

  /// `elements` in the lanes that are inside the tile, and `filler` in its padding.
  Value fillPadding(Value elements, Value filler);

  const Value row;
  const Value col;

private:
  /// The one element in a lane of `vector`, whose lanes are columns. All its values are scalars.
  Cursor(Cursor &vector, int64_t lane);

  /// What an op of device memory accesses in some lanes. `condition` is for all of them, and `mask`
  /// for each; either may be null. `index` is a vector unless the lanes are consecutive.
  struct Address {
    Value index;
    Value condition;
    Value mask;
  };
  template <typename AccessOp>
  Address addressOf(AccessOp op, tile::Extent accessed);
  /// One address for each of some equal parts of the vector, of which most accesses have one.
  template <typename AccessOp>
  SmallVector<Address> addressesOf(AccessOp op, tile::Extent accessed);

  Value read(Value buffer, const Address &address, Type type);
  void write(Value elements, Value buffer, const Address &address);
  /// The lanes that can be inside the tile.
  int64_t usedLanes() const;

  Value compute(Operation *op);
  Value load(tile::LoadOp op);
  Value map(tile::MapOp op);
  Value gather(tile::GatherOp op);

  bool lanesAreColumns() const { return extent.cols != tile::kUniform; }
  bool variesByLane(tile::Extent of) const;
  /// The row or column of each lane.
  Value coordinates();
  /// Of the first lane, in a stored tile.
  Value indexIn(const View &view, tile::Extent of);
  /// The lanes that are inside the tile. Null if all of them always are.
  Value inside();
  /// A vector of the lanes in which both hold. Either may be null.
  Value laneMask(Value condition, Value mask);

  LoopBuilder &builder;
  tile::Extent extent;
  Operation *rowStart;
  DenseMap<Value, Value> known;
  /// Null unless this is one lane of a vector.
  Cursor *whole = nullptr;
  int64_t lane = 0;
};

/// Visits every vector of a tile, or a scalar once.
void forEachVector(LoopBuilder &builder, tile::Extent extent, function_ref<void(Cursor &)> visit);

using Visitor = function_ref<SmallVector<Value>(Cursor &, ValueRange carried)>;
/// Visits every vector of a tile, handing values from each visit to the next.
SmallVector<Value> walkTile(LoopBuilder &builder, tile::Extent extent, ValueRange carried,
                            Visitor visit);
/// The same for one row of a tile that varies along it.
SmallVector<Value> walkRow(LoopBuilder &builder, tile::Extent extent, Value row, ValueRange carried,
                           Visitor visit);

} // namespace nnc::loops
