// The scratch memory that a plan's values with rows, and its gradients of weights, take in each
// launch at the tuned batch.
#pragma once

#include "passes/plan/Plan.h"

namespace nnc::fusion {

class LiveBytes {
public:
  LiveBytes(const Plan &plan, int64_t batch);

  int64_t peak() const;
  /// Moves the gradient of a weight to `launch`, and keeps its operands until then, unless some
  /// launch would then take more than `limit`. Says whether it did.
  bool delay(const Group &gradient, int launch, int64_t limit);

private:
  static int64_t partialsOf(const Group &gradient);
  void add(Value value, int first, int last, int64_t copies = 1);

  int64_t batch;
  SmallVector<int64_t> byLaunch;
  /// The gradients of a launch share the device, so together they have about as many partial sums
  /// as the largest has alone.
  SmallVector<int64_t> partials;
  DenseMap<Value, int> lastUses;
};

} // namespace nnc::fusion
