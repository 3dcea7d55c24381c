// A weight's packed copies have other innermost axes than it has, so an update in the weight's own
// order writes them an element to a sector. A large weight is therefore taken in *bricks*, which
// span a run of each such axis, and each copy is written from a brick in that copy's order.
#pragma once

#include "dialects/Device.h"
#include "dialects/nn/Expr.h"
#include "passes/analysis/Index.h"
#include "passes/plan/Group.h"

namespace nnc::fusion {

class Bricks {
public:
  /// None if `group` is best taken in row-major order.
  static std::optional<Bricks> of(const Group &group, const Device &device);

  /// The elements of one.
  int64_t size() const { return staticSize(sides); }
  /// The row-major position of the element that has this `number`, counting brick by brick.
  Index positionOf(const Index &number) const;
  /// The number within a brick of the element that has this `rank` in the copy that `op` writes.
  Index inOrderOf(nn::RepackOp op, const Index &rank) const;

private:
  nn::Shape shape, sides;
};

} // namespace nnc::fusion
