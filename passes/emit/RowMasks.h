// Keeps the rows past the end of the batch out of sums over rows.
//
// Those rows are read as copies of the last one, so loads need no mask and nothing in them is less
// finite than the batch itself. It is then enough to zero one operand of a contraction. Zero rows
// stay zero through a backward pass, which is linear in them, so one select serves all its layers.
#pragma once

#include "passes/emit/TileBuilder.h"

namespace nnc::fusion {

class RowMasks {
public:
  /// `valid` marks the rows within the batch; it is null if all are.
  RowMasks(TileBuilder &builder, Value valid) : b(builder), valid(valid) {}

  /// Changes `left` and `right` so that their matmul over rows ignores the rows past the batch.
  void maskPair(Value &left, Value &right);

private:
  enum class Padding : uint8_t { Copies, Zeros, Unknown };

  Padding paddingOf(Value tile);
  Padding derive(Operation *op);
  Value zeroed(Value tile);

  TileBuilder &b;
  Value valid;
  DenseMap<Value, Padding> known;
};

} // namespace nnc::fusion
