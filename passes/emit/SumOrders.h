// Two kinds of sum are made again by each reader: a recomputed matmul, and the total of a sum's
// partials. Emission records in which order each reader adds the terms.
#pragma once

#include "passes/plan/Group.h"

#include "llvm/ADT/MapVector.h"

namespace nnc::fusion {

struct SumOrders {
  /// Each reader, with a hash that is the same for copies that give the same bits.
  using Copies = llvm::SmallSetVector<std::pair<const Group *, size_t>, 2>;
  llvm::MapVector<Operation *, Copies> copies;

  void record(Operation *sum, const Group &reader, llvm::hash_code order) {
    copies[sum].insert({&reader, order});
  }
  void include(const SumOrders &others) {
    for (const auto &[sum, theirs] : others.copies)
      copies[sum].insert_range(theirs);
  }
};

} // namespace nnc::fusion
