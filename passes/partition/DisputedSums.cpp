#include "passes/partition/DisputedSums.h"

#include "passes/partition/Totals.h"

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

/// The orders in which `reader` adds. A launch makes a scalar once, in any of its groups.
SmallVector<size_t> ordersIn(const Group &reader, const SumOrders::Copies &copies) {
  SmallVector<size_t> own, ofLaunch;
  for (auto [group, order] : copies)
    if (group->launch == reader.launch)
      (group == &reader ? own : ofLaunch).push_back(order);
  return own.empty() ? ofLaunch : own;
}

/// Whether an op depends on copies of `sum` with different orders.
bool ordersMeet(Operation *sum, const SumOrders::Copies &copies, const Plan &plan) {
  // `recomputed` has the ops that each reader computes from its own copy. `behind` has, for every
  // other op that depends on the sum, the order of the copy that it came from.
  DenseSet<Operation *> recomputed{sum};
  DenseMap<Operation *, size_t> behind;
  for (Operation *op = sum->getNextNode(); op; op = op->getNextNode()) {
    if (isa<nn::AllFiniteOp>(op))
      continue;
    SmallVector<size_t> orders;
    const Group *group = plan.groupOf(op);
    for (Value operand : op->getOperands()) {
      if (auto known = behind.find(operand.getDefiningOp()); known != behind.end())
        orders.push_back(known->second);
      if (recomputed.contains(operand.getDefiningOp()) && group)
        llvm::append_range(orders, ordersIn(*group, copies));
      else if (recomputed.contains(operand.getDefiningOp()))
        recomputed.insert(op);
    }
    if (!llvm::all_equal(orders))
      return true;
    if (!orders.empty())
      behind[op] = orders.front();
  }
  return false;
}

} // namespace

bool storeDisputedSums(Partition &partition, const Plan &plan, const SumOrders &sums) {
  SmallVector<Operation *> disputed;
  for (const auto &[sum, copies] : sums.copies)
    if (!llvm::all_equal(llvm::make_second_range(copies)) && dependsOnOrder(sum) &&
        ordersMeet(sum, copies, plan))
      disputed.push_back(sum);
  for (Operation *sum : disputed)
    partition.cuts.store(isAccumulation(sum) ? totalForAllReaders(sum) : sum, Reason::SumOrder);
  return !disputed.empty();
}

} // namespace nnc::fusion
