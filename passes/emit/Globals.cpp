#include "passes/emit/Globals.h"

#include "dialects/nn/Expr.h"
#include "passes/analysis/LaneOrder.h"

namespace nnc::fusion {
namespace {

Index placeInLaneOrder(const Index &row, const Index &column) {
  using namespace lane_order;
  Indices digits = unflatten(row % kSide, kRowDigits), stored;
  llvm::append_range(digits, unflatten(column % kSide, kColumnDigits));
  nn::Shape sizes(ArrayRef<int64_t>{kRowDigits});
  llvm::append_range(sizes, kColumnDigits);
  for (int64_t digit : kStoredDigits)
    stored.push_back(digits[digit]);
  return flatten(stored, nn::picked(sizes, kStoredDigits));
}

/// Where the element at `position` of a repack's tensor lies in the packed copy.
Index packedPosition(nn::RepackOp op, const Index &position, const nn::Globals &globals) {
  ArrayRef<int64_t> shape = op.tensorShape();
  Indices indices = unflatten(position, shape);
  auto along = [&](ArrayRef<int64_t> axes) {
    return flatten(llvm::map_to_vector(axes, [&](int64_t axis) { return indices[axis]; }),
                   nn::picked(shape, axes));
  };
  Index row = along(op.getOrder().take_front(op.getRowAxes()));
  Index column = along(op.getOrder().drop_front(op.getRowAxes()));
  ArrayRef<int64_t> packed = globals.lookup(op.getGlobal()).getTensorType().getShape();
  if (!op.getLaneOrder())
    return flatten({column / packed[2], row, column % packed[2]}, packed);
  constexpr int64_t kSide = lane_order::kSide;
  return flatten({column / kSide, row / kSide, placeInLaneOrder(row, column)},
                 {packed[0], packed[1] / kSide, kSide * kSide});
}

} // namespace

void storeInGlobal(KernelContext &kernel, Operation *write, Value tile, const Index &position,
                   Value mask) {
  auto repack = dyn_cast<nn::RepackOp>(write);
  kernel.accesses.store(tile, kernel.addressOf(globalOf(write)),
                        repack ? packedPosition(repack, position, kernel.globals) : position, mask);
}

} // namespace nnc::fusion
