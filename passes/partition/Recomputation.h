// What is computed again wherever it is needed, and what that costs.
#pragma once

#include "dialects/Device.h"
#include "passes/analysis/Rows.h"

#include "llvm/ADT/SetVector.h"

namespace nnc::fusion {

/// A group holds recomputed rows of up to this length whole, and streams longer ones. Fragments
/// pass from matmul to matmul in registers, so there a long tile costs least.
inline int64_t longestHeldRow(const Device &device) { return device.chainsInRegisters() ? 128 : 32; }

/// The grouped matmuls that are never stored, such as the scores of attention: those that are
/// cheap to make a tile of, and that only row reductions and other grouped matmuls read, through
/// maps. A reader runs through their rows a chunk at a time.
class Recomputation {
public:
  /// No matmul in `stored` is recomputed.
  Recomputation(nn::EntryOp entry, const DenseSet<Operation *> &stored);

  /// Whether `value` is such a matmul, or a map of one.
  bool isRecomputed(Value value) const { return derived.contains(value); }
  /// Whether the result of `op` is derived, or is spread only over what is.
  bool needsNoTile(Operation *op) const;
  /// The matmuls that the derived operands of `op` come from.
  SetVector<Operation *> productsUnder(Operation *op) const;

private:
  DenseSet<Value> derived;
};

/// Whether an op that `matches` reads `value`, or a view of it.
bool hasReader(Value value, function_ref<bool(Operation *)> matches);

/// Whether an element of `value` takes more than `limit` maps and moves, from values that are free.
bool costExceeds(Value value, int64_t limit, function_ref<bool(Value)> isFree);

} // namespace nnc::fusion
