// Two kinds of sum are made again by each reader: a recomputed matmul, and the total of a sum's
// parts. Readers with other tiles may add the terms in other orders, and would then disagree.
#pragma once

#include "passes/plan/Plan.h"

#include "llvm/ADT/MapVector.h"

namespace nnc::fusion {

class SumOrders {
public:
  /// `order` is the same for copies of `sum` that give the same bits.
  void record(Operation *sum, const Group &reader, llvm::hash_code order) {
    copies[sum].insert({&reader, order});
  }
  void include(const SumOrders &others);

  /// Has each sum made once and stored if anything depends on two copies with different orders.
  /// False if there is none.
  bool storeDisputed(const Plan &plan, Cuts &cuts) const;

  using Copies = llvm::SmallSetVector<std::pair<const Group *, size_t>, 2>;

private:
  llvm::MapVector<Operation *, Copies> copies;
};

} // namespace nnc::fusion
