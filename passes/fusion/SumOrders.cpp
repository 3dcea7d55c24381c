#include "passes/fusion/SumOrders.h"

namespace nnc::fusion {
namespace {

/// Whether `value` only counts, so that its sums are exact in any order.
bool counts(Value value) {
  Operation *op = value.getDefiningOp();
  if (!isa<FloatType>(nn::typeOf(value).getElementType()))
    return true;
  if (nn::isMap(op, nn::MapKind::Cast))
    return nn::typeOf(op->getOperand(0)).getElementType().isInteger(1);
  return (isa<nn::ReduceOp>(op) || isView(op)) && llvm::all_of(op->getOperands(), counts);
}

bool dependsOnOrder(Operation *sum) {
  auto reduce = dyn_cast<nn::ReduceOp>(sum);
  return !reduce || (reduce.getKind() == nn::ReduceKind::Sum && !counts(reduce));
}

/// A view of a sum over rows for all who read its total. The sum's own place holds its parts.
Operation *addTotal(Operation *sum) {
  Value parts = sum->getResult(0);
  OpBuilder builder(sum->getNextNode());
  auto total = nn::ReshapeOp::create(builder, sum->getLoc(), parts.getType(), parts);
  parts.replaceUsesWithIf(total, [&](OpOperand &use) {
    return use.getOwner() != total && !isa<nn::AllFiniteOp>(use.getOwner());
  });
  return total;
}

} // namespace

void SumOrders::include(const SumOrders &others) {
  for (const auto &[sum, theirs] : others.orders)
    orders[sum].insert_range(theirs);
}

bool SumOrders::storeDisputed(Cuts &cuts) const {
  bool stored = false;
  for (const auto &[sum, used] : orders)
    if (used.size() > 1 && dependsOnOrder(sum))
      stored |= cuts.stored.insert(isAccumulation(sum) ? addTotal(sum) : sum).second;
  return stored;
}

} // namespace nnc::fusion
