// Finds the batched matmuls that are never stored, such as the scores of attention: those of which
// a tile is cheap to make, and that only row reductions and other batched matmuls read, through
// maps. Each reader makes its own tiles of them, as FlashAttention does.
#pragma once

#include "passes/analysis/Rows.h"
#include "passes/partition/Cuts.h"

namespace nnc::fusion {

class Recomputation {
public:
  /// No matmul that `cuts` stores is recomputed.
  Recomputation(nn::EntryOp entry, const Cuts &cuts);

  /// Whether `value` is such a matmul, or a map of one.
  bool isRecomputed(Value value) const { return recomputed.contains(value); }
  /// Whether the result of `op` is recomputed, or is broadcast only to values that are.
  bool needsNoTile(Operation *op) const;

private:
  DenseSet<Value> recomputed;
};

} // namespace nnc::fusion
