// Where in a tile, and in a matrix, a thread's elements are. All of it depends only on the thread's
// number, so it is computed once, when the kernel starts.
#pragma once

#include "passes/analysis/IntervalArithmetic.h"
#include "passes/schedule/Layouts.h"

#include <map>

namespace nnc::distribution {

/// `variable + constant`, kept apart so that an access can take the constant as an immediate.
struct Offset {
  /// Null for 0.
  Value variable;
  int64_t constant = 0;
  /// The values of `variable`.
  Interval range = Interval::exactly(0);
};

struct Position {
  Offset row, col;
};

class Positions {
public:
  /// Its code goes before `start`. `table` is shared f32 memory that is free until then.
  Positions(Operation *start, const Device &device, int64_t threads, Value table);

  Value constant(TypedAttr value);
  Value integer(int64_t value);
  Value valueOf(Offset offset);

  Offset thread() const { return threadId; }
  Offset lane() { return remainder(threadId, device.subgroupSize); }

  Offset sum(Offset a, Offset b);
  Offset times(Offset a, int64_t factor);
  /// These two need a variable and a constant that have no bit in common, and a power of two.
  Offset quotient(Offset a, int64_t divisor);
  Offset remainder(Offset a, int64_t divisor);
  Offset atMost(Offset a, int64_t limit);
  /// `a < limit`; null if it always is.
  Value isBelow(Offset a, int64_t limit);
  /// `a == value`, which must be possible; null if it always is.
  Value equals(Offset a, int64_t value);
  /// `a & b`, where null stands for true.
  Value both(Value a, Value b);

  /// The first row and column of the block that `slot` is in.
  Position ofBlock(const Geometry &geometry, Slot slot);
  Position of(const Geometry &geometry, Slot slot);
  /// Whether `position` is within `extent`, where a uniform axis is unbounded; null if it always
  /// is.
  Value isWithin(Position position, tile::Extent extent);

  Offset inMatrix(tile::MatrixType type, Position position);
  /// Where a swizzled matrix keeps the run at `position`, whose constants are whole panels and
  /// blocks.
  Position swizzled(tile::MatrixType type, Position position);

private:
  template <typename Op, typename... Settings>
  Value once(Value a, Value b, Settings... settings);
  ArrayRef<Position> opaquePositions();

  ImplicitLocOpBuilder builder;
  const Device &device;
  int64_t threads;
  Value table;
  Offset threadId, subgroup;
  SmallVector<Position> opaque;
  DenseMap<Attribute, Value> constants;
  std::map<std::tuple<const void *, void *, void *>, Value> known;
};

} // namespace nnc::distribution
