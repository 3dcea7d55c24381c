// Two kinds of sum are made again by each reader: a recomputed product, and the total of a sum's
// parts. Readers with other tiles may add the terms in other orders, and would then disagree.
#pragma once

#include "passes/fusion/Plan.h"

#include "llvm/ADT/MapVector.h"

namespace nnc::fusion {

class SumOrders {
public:
  /// `order` is the same for copies of `sum` that give the same bits.
  void record(Operation *sum, llvm::hash_code order) { orders[sum].insert(order); }
  void include(const SumOrders &others);

  /// Has each sum with two orders made once and stored. False if there is none.
  bool storeDisputed(Cuts &cuts) const;

private:
  llvm::MapVector<Operation *, llvm::SmallDenseSet<llvm::hash_code, 2>> orders;
};

} // namespace nnc::fusion
