// Turns indices into tile code, and into loads and stores that show where they are contiguous.
#pragma once

#include "passes/analysis/Index.h"
#include "passes/emit/TileBuilder.h"
#include "passes/plan/Plan.h"

namespace nnc::fusion {

/// The columns of a tile, as a part of a row.
struct Columns {
  /// Each column's place in the row.
  Index index;
  int64_t count = 1;
  /// How many of them lie within the row; null if all do.
  Value limit;
  /// The length of the row.
  int64_t width = 1;
};

/// How a loop runs through a row that is too long to hold.
struct Chunks {
  int64_t width, chunk;
  int64_t stages = 0;
  /// Chunks that lie wholly before `from`, or from `to` on, may be left out. Either may be null.
  Value from = {}, to = {};
};

class Accesses {
public:
  explicit Accesses(TileBuilder &builder) : b(builder) {}

  /// Gives the capacity of a dynamic size, on which the offsets of stored values depend.
  std::function<Value(int64_t size)> capacityOf;
  int64_t tunedBatch = 1;
  /// The columns of the tile that is being loaded or stored.
  Columns columns;

  /// An index for an i32 value in [0, range).
  Index variable(Value value, int64_t range = kUnbounded);
  /// Likewise, for a value that is a function of the indices `from`.
  Index variable(Value value, int64_t range, ArrayRef<Index> from);
  /// Likewise, for rows of a tile that count up from `top`, as far as they lie within `range`.
  Index rowsFrom(Value top, Value rows, int64_t range);
  /// For an index from `rowsFrom`, its top and the end of the tile; else null.
  std::pair<Value, Value> spanOf(const Index &index);
  /// The `count` columns of a row of `width` from `count * tile` on, or from 0 if `tile` is null.
  Columns columnsOf(int64_t width, int64_t count, Value tile = {});
  /// Which of `columns` lie within the row; null if all do.
  Value maskOf(const Columns &columns);
  /// The same for the present columns, which have a limit, by whole runs of `run` of them.
  Value maskInRuns(int64_t run);

  using ChunkFolder =
      function_ref<SmallVector<Value>(const Columns &, const Index &first, ValueRange folded)>;
  SmallVector<Value> overChunks(const Chunks &chunks, ValueRange initial, ChunkFolder fold);
  /// `below` where `index` is below `bound`. Two loads become one, which chooses its address.
  Value selectBelow(const Index &index, int64_t bound, Value below, Value other);
  /// The largest n such that all of `indices` stay the same within aligned runs of n columns.
  int64_t steadyRun(ArrayRef<Index> indices);
  /// For an `index` that varies along the columns of a tile, the same numbers along its rows. None
  /// if it depends on anything else that varies along the columns.
  std::optional<Index> turned(const Index &index);

  tile::Extent extentOf(const Index &index) { return tile::extentOf(emit(index).getType()); }
  Value emit(const Index &index, Value start = {});
  /// The offset in its buffer of element `index` of a tensor.
  Value offsetOf(const Address &address, const Index &index, Type element);
  Value load(const Address &address, const Index &index, Type element, Value mask = {});
  void store(Value value, const Address &address, const Index &index, Value mask = {});
  void combine(thread::AtomicKind kind, Value value, const Address &address, const Index &index,
               Value mask);
  /// Adds atomically, and gives the words as they were.
  Value fetchAdd(Value value, const Address &address, const Index &index, Value mask);
  /// Adds to floats that no other workgroup touches.
  void accumulate(Value value, const Address &address, const Index &index);

private:
  struct Variable {
    Value value;
    /// For the columns of a tile: the first one.
    Value first;
    /// It stays the same within runs of this many columns.
    int64_t steady = 1;
    /// For rows that count up: the first one.
    Value top;
    /// For the columns of a tile: the same numbers as rows, once they are asked for.
    Value turned;
  };
  struct Access {
    Value offset, limit;
    /// The column index that `stride` replaces. The access must not be hoisted above it.
    Value along;
    int64_t stride, alignment, run;
    tile::Extent extent;
  };

  Value emit(const Atom &atom);
  bool isSteady(const Atom &atom, int64_t run);
  bool isSteady(const Index &index, int64_t run);
  /// Whether it counts up from a multiple of `run`, within each run of that many columns.
  bool rises(const Index &index, int64_t run);
  Access describe(const Address &address, const Index &index, Type element);
  template <typename Op, typename... Kind>
  Op write(Value value, const Address &address, const Index &index, Value mask,
           bool fetches = false, Kind... kind);

  TileBuilder &b;
  SmallVector<Variable> variables;
  DenseMap<std::pair<Value, int64_t>, int> numbers;
};

} // namespace nnc::fusion
