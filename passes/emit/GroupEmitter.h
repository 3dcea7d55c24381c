// Writes one group of a kernel. Every group is the same pair of loops:
//
//     for item = workgroup; item < splits * column tiles; item += workgroups
//       sums = 0
//       for tile = item's split; tile < row tiles; tile += splits
//         the group's roots
//       store the sums as the item's partials
//
// so any number of workgroups computes it, and each keeps its sums on chip from tile to tile.
#pragma once

#include "dialects/nn/Expr.h"
#include "passes/emit/RowMasks.h"
#include "passes/emit/RowTable.h"
#include "passes/emit/Streams.h"
#include "passes/plan/Bricks.h"

namespace nnc::fusion {

class GroupEmitter {
public:
  GroupEmitter(KernelContext &kernel, Evaluator &evaluator, const Group &group);

  /// `firstItem` is the item that this workgroup starts with.
  void emit(Value firstItem, Value workgroups);

private:
  void emitItem(Value item, Value parts, Value rowTiles);
  /// Whether it has a second loop, over tiles of a few rows, for a batch that fills no usual one.
  bool hasShortTiles() const;
  void overLongOrShortTiles(Value first, Value longTiles, Value step);
  ValueRange overTiles(Value first, Value end, Value step, ValueRange sums);
  /// `number` counts the tiles of a round of RowTable.h; it is null if there are no rounds.
  SmallVector<Value> emitTile(Value tile, Value number, ValueRange sums);
  // LoopSteps.cpp
  /// Runs a tile through all steps of its loop, or through the launch's one.
  void emitSteps(Value tile);
  /// The rows of a step among all rows.
  Index atStep(const Index &inStep);
  Value rowsOfStep();

  Value placeInMatrix(const Index &tile, int64_t perMatrix);
  /// The rows of a tile, clamped to the batch, and a mask of those that needed no clamping.
  std::pair<Index, Value> rowsOf(Value tile);
  Columns columnsFor(int64_t width);
  /// The position of the element that has this `number` in the item's brick.
  Index inBrick(const Index &number);
  Columns leftColumns(nn::ContractOp op);
  /// The tile of `value`, varying along both of the group's axes.
  Value fullTile(Value value, const Columns &columns);
  Value fullTile(Value value) { return fullTile(value, columnsFor(group.rows.widthOf(value))); }

  /// Computes the first of `roots`, and those of the rest that can share its stream.
  void computeRoot(ArrayRef<Operation *> roots);
  void computeSlopesBefore(Operation *matmul);
  Value matmul(nn::MatmulOp op);
  Value sumProducts(nn::MatmulOp op);
  /// Of the tile: its part of K, and its first column there.
  std::pair<Index, Index> partOf(nn::MatmulOp op);
  Value window(nn::MatmulOp op, const Index &firstRow, int64_t depth);
  Value batchedMatmul(nn::ContractOp op);
  bool reducesWholeRows(nn::ReduceOp op) const;
  Value reduceTile(nn::ReduceOp op, Value tile);
  /// Turns the numbers of terms in `indices` into the taps that a stride does not leave out.
  /// Returns a mask of those that exist; null if all do.
  Value skipSpaces(nn::ReduceOp op, Indices &indices);
  Value reduceWithinRow(nn::ReduceOp op);
  Value reduceRuns(nn::ReduceRunsOp op);

  std::optional<Stream> streamOf(Operation *root);
  std::optional<Stream> streamOfRow(nn::ReduceOp op);
  /// Whether the roots that `root` waits for have been computed, but for `given`.
  bool hasOperands(Operation *root, Operation *given = nullptr) const;
  /// Emits one loop for the first of `roots` and those that can share it. False if the first is
  /// not streamed.
  bool streamTogether(ArrayRef<Operation *> roots);
  /// Whether `op` reads its rows a chunk at a time.
  bool reducesLongRows(nn::ReduceOp op);
  /// Emits one loop for the first of `roots`, which does, and for those like it.
  void reduceLongRows(ArrayRef<Operation *> roots);

  bool sumsRowsLast() const;
  int64_t foldLanes() const;
  Value fold(nn::ReduceKind kind, Value tile);
  Value emptySum(Operation *op);
  Value accumulate(Operation *op, Value sum, RowMasks &masks);
  /// Returns a mask of the elements that lie within the result; null if all do.
  Value storePart(Operation *op, Value sum, Value part);
  void storeSums(ValueRange sums, Value item, Value part);

  void storeScratch(Value value);
  void storeTile(Value value, const Address &address, Value placed);
  void scatter(nn::ScatterOp op);
  void clear(nn::ZerosAtOp op);
  void write(Operation *op, Value tile);
  /// Asks for the inputs of the tile that comes `step` after `tile`.
  void prefetch(Value tile, Value number, Value step);

  KernelContext &kernel;
  TileBuilder &b;
  Accesses &accesses;
  Evaluator &evaluator;
  const Group &group;
  SmallVector<Operation *> accumulations;
  /// The maps with `nnc.slope` that it holds.
  SetVector<Operation *> slopes;
  /// `kUniform` in a group that has one row and no matmul.
  int64_t tileRows;
  RowTable rowTable;
  /// Set if a tile is one of them.
  std::optional<Bricks> bricks;

  Value rowCount, partCount, rowTile, columnTile, leftTile;
  /// Of its loop.
  Value currentStep;
  Index row;
  Value validRows;
  /// The roots that have been emitted for the current tile.
  DenseSet<Operation *> computed;
  DenseMap<int64_t, Columns> columnsByWidth;
  /// The copies in shared memory of packed matrices, by their offset.
  DenseMap<std::tuple<Value, Value, Type>, Value> residents;
};

} // namespace nnc::fusion
