// The scratch memory that a plan's values with rows take in each launch, at the tuned batch.
#pragma once

#include "passes/plan/Plan.h"

namespace nnc::fusion {

class LiveBytes {
public:
  LiveBytes(const Plan &plan, int64_t batch);

  int64_t peak() const { return *llvm::max_element(byLaunch); }
  /// Keeps the stored values that `op` reads until `launch`, unless some launch would then take
  /// more than `limit`. Says whether it did.
  bool extend(Operation *op, int launch, int64_t limit);

private:
  void add(Value value, int first, int last);

  int64_t batch;
  SmallVector<int64_t> byLaunch;
  DenseMap<Value, int> lastUses;
};

} // namespace nnc::fusion
