// Emits the tile code for the elements of a tensor at given indices, by recursion on its producers:
// a view changes the indices, and a map applies to the tiles of its operands. The recursion ends at
// a load, a constant, or a tile that the fusion group holds in registers.
#pragma once

#include "dialects/Device.h"
#include "dialects/nn/Globals.h"
#include "passes/emit/Accesses.h"
#include "passes/emit/SumOrders.h"

namespace nnc::fusion {

/// The state that the emitters of one kernel share.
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
  /// In a repeated launch, how many steps of its loop have run.
  Value turn{};

  /// Whether a tile can be transposed in registers, which is faster than a strided access.
  bool transposes(tile::Extent extent) const {
    int64_t lanes = device.vectorLanes;
    return lanes != 0 && extent.isFull() && extent.rows % lanes == 0 && extent.cols % lanes == 0;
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
  /// The elements of `value` in the tile's rows and in `columns`. The result may be uniform along
  /// an axis.
  Value columnsOf(Value value, const Columns &columns);
  Value at(Value value, const Indices &indices);
  /// A static or a dynamic size.
  Value countOf(int64_t size);
  /// The indices in `value` of the tile's rows and of `column`.
  Indices indicesOf(Value value, const Index &column) const;

  /// Whether the group computes `value` once for each tile, and keeps it in registers.
  bool holds(Value value) const {
    return kernel.plan.homeOf(value) == group && !kernel.plan.isStreamed(value);
  }
  /// The columns of a whole row of `width`. A group that tiles whole rows gives its own, so that
  /// all uses share one load.
  Columns wholeRow(int64_t width) const;
  Columns ownColumns(Value value) const { return columnsFor(group->rows.widthOf(value)); }
  /// Evaluates a `TableAccess`. Gives indices into the table that are in bounds, and a mask of the
  /// elements whose rows really are; null if all are.
  std::pair<Indices, Value> inTable(Value table, Value rows, uint64_t groups,
                                    const Indices &indices);

  /// Records the tile that a root has computed.
  void define(Value value, Value tile);
  /// Records the elements at `indices` of a value that no group holds.
  void assume(Value value, const Indices &indices, Value tile) { computed[value][indices] = tile; }
  /// Has `source` give the elements of a value, by their row-major positions.
  void provide(Value value, std::function<Value(const Index &)> source) {
    provided = {value, std::move(source)};
  }
  /// Marks a tile as one to keep in registers, rather than recompute.
  void keep(Value tile) { origins[tile] = tile; }
  /// Makes later uses of the tile `old` use `with`.
  void replace(Value old, Value with);
  /// Drops the full tiles that are not kept. That ends their live ranges: later uses recompute
  /// them.
  void forget();

  /// The reads of batched inputs and data sets that the group has emitted, for prefetching.
  ArrayRef<Operation *> rowReads() const { return readsOfRows.getArrayRef(); }
  /// The offset in its buffer from which one of those would load `rows`.
  Value offsetOfRows(Operation *read, const Index &rows);

private:
  Value held(Value value, const Indices &indices);
  /// The elements at `indices`, from the `tile` that has `value` in its own columns.
  Value columnsAt(Value value, Value tile, const Indices &indices);
  bool isWorthOwnTile(Value part, const Indices &indices) const;
  Value fromOwnTile(Value part, const Indices &indices);
  Value compute(Operation *op, const Indices &indices);
  /// Like `at`, for indices that have passed through a view and may have grown unwieldy.
  Value atShortened(Value value, Indices indices);
  Value computeMap(nn::MapOp op, const Indices &indices);
  Value computeConcat(nn::ConcatOp op, const Indices &indices);
  Value computeShift(nn::ShiftOp op, const Indices &indices);
  Value computeGather(nn::GatherOp op, const Indices &indices);
  Value computePick(nn::PickOp op, const Indices &indices);
  Value stepAt(nn::LoopOp op, const Indices &indices);
  Value loadPrevious(nn::PreviousOp op, Indices indices);
  Value loadScratch(const Address &address, const Index &place, Type element);
  Value loadRows(nn::ReadRowsOp op, Indices indices);
  Value loadStored(Value value, const Indices &indices);

  KernelContext &kernel;
  TileBuilder &b;
  const Group *group = nullptr;
  Index row;
  std::function<Columns(int64_t)> columnsFor;

  /// The tiles of the values that this group holds.
  DenseMap<Value, Value> tiles;
  DenseMap<Value, std::map<Indices, Value>> computed;
  /// For a full tile, the kept tile that it can be recomputed from.
  DenseMap<Value, Value> origins;
  SetVector<Operation *> readsOfRows;
  std::pair<Value, std::function<Value(const Index &)>> provided;
};

} // namespace nnc::fusion
