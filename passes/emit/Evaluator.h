// Writes the tile code for "the elements of this tensor at these indices". A view only changes the
// indices, and a map is applied to what its operands give; the search ends at memory, at a
// constant, or at a tile that the group holds.
#pragma once

#include "dialects/Device.h"
#include "passes/emit/Accesses.h"
#include "passes/partition/SumOrders.h"

namespace nnc::fusion {

/// All that the parts of a kernel's emitter share.
struct KernelContext {
  const Device &device;
  const nn::Globals &globals;
  const Plan &plan;
  const Scratch &scratch;
  TileBuilder b;
  Accesses accesses{b};
  /// The constants that the kernel keeps in shared memory.
  DenseMap<Attribute, Value> lists{};
  SumOrders sums{};

  /// Whether a tile can be transposed, which beats reading or writing it across its rows.
  bool transposes(tile::Extent extent) const {
    int64_t lanes = device.vectorLanes;
    return lanes != 0 && extent.isFull() && extent.rows % lanes == 0 &&
           extent.cols % lanes == 0;
  }
  Address addressOf(StringRef symbol) const {
    nn::GlobalOp global = globals.lookup(symbol);
    return {global.getBufferAttr().getAttr(), int64_t(global.getOffset()), false, global};
  }
};

/// The element type of `value` in tile code.
Type tileElementOf(Value value);

class Evaluator {
public:
  explicit Evaluator(KernelContext &kernel) : kernel(kernel), b(kernel.b) {}

  /// Starts on a group; values of shape [] can be evaluated from here on.
  void enter(const Group &next);
  const Group &currentGroup() const { return *group; }
  /// Starts on a tile of the group's rows. `columnsFor` gives its columns in a row of any width.
  void enterTile(Index rows, std::function<Columns(int64_t width)> columnsFor);

  Value scalar(Value value) { return at(value, {}); }
  /// The tile of `value`. It may be uniform along an axis.
  Value tileOf(Value value);
  /// The elements of `value` in the tile's rows and in these columns.
  Value columnsOf(Value value, const Columns &columns);
  Value at(Value value, const Indices &indices);
  /// The indices in `value` of the tile's rows and of `column`.
  Indices indicesOf(Value value, const Index &column) const;

  /// Whether the group holds `value`, in tiles of whole rows or of its own columns.
  bool holds(Value value) const {
    return kernel.plan.homeOf(value) == group && !kernel.plan.isStreamed(value);
  }
  /// The columns of a whole row of `width`. They are the group's own if those are whole, so that
  /// a tile is loaded once for all its uses.
  Columns wholeRow(int64_t width) const;
  Columns ownColumns(Value value) const { return columnsFor(group->rows.widthOf(value)); }
  /// The places in a gather's or scatter's table of the elements at `indices` of its other side,
  /// and which of them are in range; null if all are.
  std::pair<Indices, Value> inTable(Value table, Value rows, uint64_t groups,
                                    const Indices &indices);

  /// Records the tile that a root has computed.
  void define(Value value, Value tile);
  /// Records the elements at `indices` of a value that has no home.
  void assume(Value value, const Indices &indices, Value tile) { computed[value][indices] = tile; }
  /// Marks a tile as worth holding on to.
  void keep(Value tile) { origins[tile] = tile; }
  /// Gives `with` to whoever asks for the tile `old` from now on.
  void replace(Value old, Value with);
  /// Forgets the other full tiles, so that a later use recomputes them and frees their registers.
  void forget();

  /// The reads of whole rows of a host's tensor so far.
  ArrayRef<Operation *> rowReads() const { return readsOfRows.getArrayRef(); }
  /// The offset in its buffer at which such a read finds the rows `rows`.
  Value offsetOfRows(Operation *read, const Index &rows);

private:
  Value held(Value value, const Indices &indices);
  Value compute(Operation *op, const Indices &indices);
  /// Like `at`, for indices that a view has made, which may have grown long.
  Value atShortened(Value value, Indices indices);
  Value computeMap(nn::MapOp op, const Indices &indices);
  Value computeConcat(nn::ConcatOp op, const Indices &indices);
  Value computeShift(nn::ShiftOp op, Indices indices);
  Value computeGather(nn::GatherOp op, const Indices &indices);
  Value loadRows(nn::ReadRowsOp op, Indices indices);
  Value loadStored(Value value, const Indices &indices);

  KernelContext &kernel;
  TileBuilder &b;
  const Group *group = nullptr;
  Index row;
  std::function<Columns(int64_t)> columnsFor;

  /// The tiles of the values whose home is this group.
  DenseMap<Value, Value> tiles;
  DenseMap<Value, std::map<Indices, Value>> computed;
  /// For a full tile, the kept tile that it can be recomputed from.
  DenseMap<Value, Value> origins;
  SetVector<Operation *> readsOfRows;
};

} // namespace nnc::fusion
