// The values that a tensor of integers can hold, whatever the inputs are.
#pragma once

#include "dialects/nn/Ops.h"

namespace nnc {

struct Interval {
  int64_t least = INT32_MIN, most = INT32_MAX;

  Interval join(Interval other) const {
    return {std::min(least, other.least), std::max(most, other.most)};
  }
  /// Whether each value is an index into `size` elements.
  bool isWithin(int64_t size) const { return least >= 0 && most < size; }
};

/// Remembers what it has found, so asking about each value of a block in turn takes linear time.
class Intervals {
public:
  static constexpr int64_t kNoAxis = -1;

  explicit Intervals(int64_t position = 0) : position(position) {}

  void assume(Value integers, Interval interval) { unwrapped[{integers, kNoAxis}] = interval; }
  /// Of the elements at `position` on `axis`.
  Interval at(Value integers, int64_t axis = kNoAxis);
  /// Whether the op that makes `integers` can have a result beyond i32.
  bool mayWrap(Value integers, int64_t axis = kNoAxis);

private:
  Interval compute(Value value, int64_t axis);
  Interval ofConstant(nn::ConstantOp op, int64_t axis) const;
  Interval ofMap(nn::MapOp op, int64_t axis);
  Interval ofReduction(nn::ReduceOp op);

  int64_t position;
  DenseMap<std::pair<Value, int64_t>, Interval> unwrapped;
};

/// Of all elements of `integers`, or of those at `position` on its last axis.
Interval intervalOf(Value integers, std::optional<int64_t> position = {});

} // namespace nnc
