// Matmuls on each kind of matrix unit. All load a column of blocks of `a` and a row of blocks of
// `b` for each step of depth, and multiply each of the former with each of the latter.
#pragma once

#include "dialects/nnc/Dialect.h"
#include "passes/schedule/distribute/Runs.h"

namespace nnc::distribution {

/// A step of depth: `counter` (null outside a loop) plus `constant`.
struct Depth {
  Value counter;
  int64_t constant;
};

class DotLowering {
public:
  DotLowering(Registers &registers, tile::DotOp op)
      : registers(registers), positions(registers.positions), op(op),
        geometry(registers.geometryOf(op)), right(registers.matrixOf(op.getB())),
        depth(op.getTransposeB() ? right.type.getCols() : right.type.getRows()) {}

  void withThreads();
  void withPackedHalves();
  void withFragments();
  void withSplitFragments();
  void withCooperativeMatrices();

private:
  Offset rowOf(int64_t down) {
    return withinBlocks(positions, positions.ofBlock(geometry, {down}).row, geometry.extent.rows,
                        geometry.height * geometry.block.rows);
  }
  Offset colOf(int64_t across) {
    return withinBlocks(positions, positions.ofBlock(geometry, {0, across}).col,
                        geometry.extent.cols, geometry.block.cols);
  }
  int64_t longestRun() const { return longestRunOf(registers.device, right.type.getElement()); }
  Value initial(Slot slot) {
    return op.getSum() ? registers.get(op.getSum(), slot)
                       : registers.zero(op.getType().getElement());
  }
  bool holdsMatrix() const { return bool(attr::HoldsMatrix::of(op)); }
  /// Calls `load`, which loads a block of `b`, where that belongs.
  template <typename Load>
  auto loadRight(Load load) {
    if (!holdsMatrix())
      return load();
    registers.enterAheadOfLoop();
    auto block = load();
    registers.leave();
    return block;
  }
  /// The four quarters of a block of `a`, which is in registers.
  std::array<Pair, 4> heldPairs(int64_t down, int64_t at);
  /// What a loop's `counter` adds to an address in `matrix`; null outside a loop.
  Value progressIn(const Matrix &matrix, bool depthAcross, Value counter);
  /// The address of the operand `matrix` at `outer` and `at`, which is a whole number of panels.
  std::pair<Value, int64_t> address(const Matrix &matrix, bool depthAcross, Offset outer, Depth at);
  /// Runs `body` for each `step` of depth, `unrolled` at a time in a loop if there are many.
  void forDepth(int64_t step, int64_t unrolled, SmallVector<Value> &sums,
                function_ref<void(Depth, SmallVector<Value> &)> body);

  /// Calls `term` for each of `steps` of depth from `first`, with this thread's element of `a` for
  /// each block down, and its run of `b` for each block across. They have the type that `convert`
  /// gives to each element that is loaded.
  void forEachTerm(const Matrix &left, Depth first, int64_t steps,
                   function_ref<Value(Value)> convert,
                   function_ref<void(ArrayRef<Value>, ArrayRef<SmallVector<Value>>)> term);

  // CooperativeMatmuls.cpp
  /// A block as the matrix unit takes it: whole, or a high and a low part.
  using Parts = SmallVector<Value, 2>;
  Parts partsOf(thread::MatrixUse use, ArrayRef<Pair> quarters);
  Parts loadParts(const Matrix &matrix, thread::MatrixUse use, Offset outer, Depth at);

  Registers &registers;
  Positions &positions;
  tile::DotOp op;
  Geometry geometry;
  Matrix right;
  int64_t depth;
  DenseMap<std::pair<Value, int64_t>, Value> progress;
};

} // namespace nnc::distribution
