// Range analysis of `nn`: the values that a tensor of integers can hold, whatever the inputs are.
#pragma once

#include "passes/analysis/IntervalArithmetic.h"

namespace nnc {

/// Caches its results, so asking about each value of a block in turn takes linear time.
///
/// A query may be confined to the elements at one position along an axis. That tells the levels of
/// a hash grid apart, each of which indexes its own band of the table.
class Intervals {
public:
  static constexpr int64_t kNoAxis = -1;

  /// `position` serves every query that names an axis.
  explicit Intervals(int64_t position = 0) : position(position) {}

  void assume(Value integers, Interval interval) { unwrapped[{integers, kNoAxis}] = interval; }
  /// The range of all elements, or of those at `position` on `axis`.
  Interval at(Value integers, int64_t axis = kNoAxis) { return exact(integers, axis).wrapped(); }
  /// Whether the op that defines `integers` may overflow i32.
  bool mayWrap(Value integers) { return !exact(integers, kNoAxis).fitsI32(); }

private:
  /// The range of the defining op's results before they wrap.
  Interval exact(Value integers, int64_t axis);
  Interval compute(Value value, int64_t axis);
  Interval ofConstant(nn::ConstantOp op, int64_t axis) const;
  Interval ofReduction(nn::ReduceOp op);

  int64_t position;
  DenseMap<std::pair<Value, int64_t>, Interval> unwrapped;
};

/// The range of all elements of `integers`, or of those at `position` on its last axis.
Interval intervalOf(Value integers, std::optional<int64_t> position = {});

} // namespace nnc
