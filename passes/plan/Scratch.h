// Where the launches of an entry leave values for each other.
#pragma once

#include "passes/plan/Group.h"

namespace nnc::fusion {

/// Every tensor starts at a multiple of this many bytes, the widest access of a thread.
constexpr int64_t kAlignment = 16;

/// Indices are signed, may count bytes, and run a tile past the end.
constexpr int64_t kMostBufferBytes = (int64_t{1} << 31) - (int64_t{1} << 20);

/// No launch or buffer is worth spending to save so little memory.
constexpr int64_t kNegligibleBytes = 2 << 20;

/// Whether the capacity of `size` is rounded up to `kAlignment` in addresses, so that short rows
/// need no alignment of their own. With few rows, the spare ones would cost too much.
inline bool roundsCapacity(int64_t size, int64_t tunedBatch) {
  return Rows{1, true, size}.at(tunedBatch) > kAlignment * kAlignment;
}

/// `bytes` into a buffer or, with `perRow`, that times the capacity of `size`.
struct Address {
  StringAttr buffer;
  int64_t bytes = 0;
  bool perRow = false;
  /// Identifies what lies there; null where its place is the same for every layer.
  const void *tensor = nullptr;
  int64_t size = nn::kBatch;
};

class Scratch {
public:
  using Key = const void *;
  /// A stored value, or the partial sums of an accumulation.
  static Key keyOf(Value value) { return value.getAsOpaquePointer(); }
  /// What a repeated loop passes from step to step.
  static Key keyOf(nn::CarryOp op) { return op.getOperation(); }
  /// The number of partials that a group's sums have.
  static Key partCountKey(const Group &group) { return &group; }
  /// For each of a group's work items, the largest magnitude among its checked sums, as bits. Those
  /// of an entry's groups lie end to end.
  static Key magnitudesKey(const Group &group) { return &group.checked; }

  Scratch() = default;
  /// For trying out a tiling before memory is allocated: everything lies at the start of one
  /// buffer.
  static Scratch forTrials(MLIRContext *context);
  bool isForTrials() const { return bool(anywhere); }
  /// Lets a trial read `scalar` from memory, where another group of its launch computes it.
  void assume(Value scalar) { assumed.insert(scalar); }
  bool assumes(Value value) const { return assumed.contains(value); }

  void set(Key key, StringAttr buffer, int64_t bytes, Rows rows = {}) {
    addresses[key] = {buffer, bytes, rows.batched, key, rows.size};
  }
  /// Its buffer is null if `key` has no address.
  Address at(Key key) const { return addresses.lookup_or(key, Address{anywhere, 0, false, key}); }
  Address of(Value value) const;
  Address partCountOf(const Group &group) const { return at(partCountKey(group)); }
  Address magnitudesOf(const Group &group) const { return at(magnitudesKey(group)); }

  /// The elements from one partial sum of `value` to the next.
  static int64_t partStride(Value value);
  /// Whether each work item makes a partial of `value`, rather than each column of tiles a piece.
  static bool hasPartPerItem(Value value) { return shapeOf(value).empty(); }

private:
  StringAttr anywhere;
  DenseMap<Key, Address> addresses;
  DenseSet<Value> assumed;
};

/// Whether `op` is a scatter that adds to its table where that lies, and so has no address.
inline bool addsInPlace(Operation *op) { return isa<nn::ScatterOp>(op) && !isAccumulation(op); }

/// Whether the rows that `op` runs over are those of its indices, and not of its result.
inline bool writesAtIndices(Operation *op) { return addsInPlace(op) || isa<nn::ZerosAtOp>(op); }

/// Whether `op` adds to its first operand, which an earlier launch must have stored.
inline bool addsToOperand(Operation *op) { return addsInPlace(op) || isa<nn::BinOp>(op); }

/// The type in which scratch memory holds an element: bytes and truth values take 32 bits.
Type scratchType(Type element);
/// The bytes of `value` in scratch memory, for each sample if it has a batch.
int64_t scratchBytesOf(Value value);

} // namespace nnc::fusion
