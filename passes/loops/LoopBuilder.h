// Writes the thread code of one kernel, and knows what became of the values of its tile code.
#pragma once

#include "dialects/Device.h"
#include "passes/loops/Placement.h"

namespace nnc::loops {

/// A stored tile or a window. Element (r, c) is at `base + offset + r * rowStride + c`.
struct View {
  Value memory;
  Value base;
  int64_t offset = 0;
  int64_t rowStride = 0;
  /// The type in memory. The shared array holds all tiles as f32.
  Type stored;
  /// The register type of the elements.
  Type element;
};

class LoopBuilder : public ImplicitLocOpBuilder {
public:
  /// Declares the shared array at the start of `kernel`.
  LoopBuilder(thread::KernelOp kernel, const Device &device, Placement placement);

  const int64_t lanes;
  const int64_t registers;
  /// The thread code for each scalar and buffer of the tile code.
  IRMapping scalars;

  bool isStored(Value tile) const { return placement.storage.contains(tile); }
  /// The tiles to compute where `op` stands.
  SmallVector<Value> groupAt(Operation *op) const { return placement.groups.lookup(op); }
  bool shareStorage(Value tile, Value other) const;
  View viewOf(Value tileOrWindow);

  /// Element `index + offset` of a view, or a vector of those from there on.
  Value readScalar(const View &view, Value index, int64_t offset = 0);
  Value readVector(const View &view, Value index, int64_t offset = 0);
  Value gather(const View &view, Value indices, Value mask);
  /// Writes a scalar or a vector to a stored tile.
  void write(Value value, const View &view, Value index, int64_t offset = 0);

  VectorType vectorOf(Type element) const { return VectorType::get({lanes}, element); }
  Value constant(int64_t value);
  Value zero(Type type);
  /// A scalar in every lane; a vector as it is.
  Value toVector(Value value);
  /// 0, 1, 2, ...
  Value laneNumbers();
  /// These give a scalar as it is.
  Value laneOf(Value value, int64_t lane);
  Value slice(Value value, int64_t first, int64_t count);
  /// Of a power of two of vectors of one type.
  Value concatenate(ArrayRef<Value> parts);

  // Arithmetic on indices that cannot overflow, and on masks. Scalars combine with vectors.
  Value add(Value left, Value right);
  Value scale(Value index, int64_t factor);
  Value below(Value index, Value bound);
  /// Either may be null, for true. `second` matters only where `first` holds.
  Value both(Value first, Value second);

  using LoopBody = function_ref<SmallVector<Value>(Value counter, ValueRange carried)>;
  /// Runs `body` for counters from `begin`, below `end`. One turn is written without a loop.
  SmallVector<Value> loop(int64_t begin, int64_t end, int64_t step, ValueRange carried,
                          LoopBody body);

private:
  Value decode(const View &view, Value loaded);
  void matchShapes(Value &left, Value &right);

  Placement placement;
  Value shared;
};

inline bool isVector(Value value) { return isa<VectorType>(value.getType()); }

} // namespace nnc::loops
