// Which element of its operand an op that only moves data reads: views, concatenations, shifts and
// gathers. Both lowerings of `nn`, to tiles and to the code for one sample, index by these rules.
// They differ only in the instructions with which they keep an index in bounds.
#pragma once

#include "passes/analysis/Index.h"

namespace nnc {

/// The indices in the operand of `op` of the element at `indices` in its result. None unless `op`
/// is a reshape, a broadcast, a permutation or a slice.
std::optional<Indices> throughView(Operation *op, Indices indices);

/// Replaces each index that has grown unwieldy with the variable in [0, range) that `materialize`
/// computes it into. Without this, a chain of views takes exponential time.
void shorten(Indices &indices, function_ref<Index(const Index &, int64_t range)> materialize);

/// Where an element lies along one axis of an operand. That may be out of bounds, in which case the
/// lowering reads some other element and discards it.
struct AxisRead {
  Value operand;
  int64_t axis, size;
  Index position;

  /// `indices`, with `inBounds` in the place of the one along `axis`.
  Indices at(Indices indices, Index inBounds) const {
    indices[axis] = std::move(inBounds);
    return indices;
  }
};

struct ConcatRead : AxisRead {
  /// Where the operand starts in the result.
  int64_t begin;
};
/// The operands that may hold the element at `indices` of the result, in order.
SmallVector<ConcatRead> throughConcat(nn::ConcatOp op, const Indices &indices);

/// The element is number `position / spacing` of the operand, or the shift's fill where that is a
/// fraction or out of bounds.
struct ShiftRead : AxisRead {
  int64_t spacing;
};
ShiftRead throughShift(nn::ShiftOp op, const Indices &indices);

/// The element of a table that a gather reads, or a scatter updates. Its row is data: the lowering
/// evaluates `rows` at `inRows()`, and passes the result to `inTable`.
class TableAccess {
public:
  /// `indices` are those of an element of the gather's result, or of the scatter's updates.
  TableAccess(Value table, Value rows, uint64_t groups, const Indices &indices);

  /// The size of the axis that `rows` index.
  int64_t rowCount() const { return count; }
  /// Whether range analysis proves that all of `rows` are below `rowCount()` and not negative.
  bool isInBounds() const;
  Indices inRows() const { return ArrayRef(indices).take_front(rowsRank).vec(); }
  Indices inTable(const Index &row) const;

private:
  Value rows;
  size_t groups, rowsRank;
  int64_t count;
  Indices indices;
};

} // namespace nnc
