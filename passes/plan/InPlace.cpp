#include "passes/plan/InPlace.h"

namespace nnc::fusion {
namespace {

/// Calls `visit` for what `group` loads to compute `values`.
void walkLoads(const Plan &plan, const Group &group, ValueRange values,
               function_ref<void(Value)> visit, function_ref<bool(Operation *)> passes) {
  walkOperands(values, [&](Value value) {
    bool isLoaded = plan.loads(group, value);
    if (isLoaded)
      visit(value);
    return !isLoaded && !isAccumulation(value.getDefiningOp()) && passes(value.getDefiningOp());
  });
}

bool liesInOrder(const Plan &plan, Value value) {
  return value.getDefiningOp<nn::MapOp>() && plan.isStored(value) &&
         llvm::none_of(value.getUsers(), addsToOperand) && !plan.placementOf(value).strips &&
         isa<FloatType>(nn::typeOf(value).getElementType());
}

/// The one tensor that `group` stores, if it otherwise only reduces such tensors to scalars, as for
/// a loss scale. A thread then reads each of its elements once, before it stores that.
Value loneResultOf(const Group &group) {
  auto stored = llvm::filter_to_vector(group.roots, std::not_fn(isAccumulation));
  if (stored.size() != 1 || !isa<nn::MapOp>(stored.front()) || group.loop || group.multiplies())
    return nullptr;
  Value result = stored.front()->getResult(0);
  auto isScalar = [&](Operation *sum) {
    return shapeOf(sum->getResult(0)).empty() && shapeOf(sum->getOperand(0)) == shapeOf(result);
  };
  return llvm::all_of(llvm::make_filter_range(group.roots, isAccumulation), isScalar) ? result
                                                                                      : nullptr;
}

Value overwrittenBy(const Plan &plan, const Group &group, Value result) {
  SetVector<Value> candidates;
  SmallVector<Value> reordered;
  auto consider = [&](Value value) {
    if (value.getType() == result.getType() && liesInOrder(plan, value) &&
        plan.lastUse(value) == group.launch)
      candidates.insert(value);
  };
  for (Operation *root : group.roots)
    walkLoads(plan, group, root->getOperands(), consider, [&](Operation *op) {
      if (!isa<nn::MapOp>(op))
        llvm::append_range(reordered, op->getOperands());
      return isa<nn::MapOp>(op);
    });
  auto exclude = [&](const Group &reader, ValueRange values) {
    walkLoads(
        plan, reader, values, [&](Value value) { candidates.remove(value); },
        [](Operation *) { return true; });
  };
  exclude(group, reordered);
  for (const Group *other : plan.groups())
    if (other != &group && other->launch == group.launch && !candidates.empty())
      for (Operation *root : other->roots)
        exclude(*other, root->getOperands());
  return candidates.empty() ? nullptr : candidates.front();
}

} // namespace

DenseMap<Value, Value> findInPlace(const Plan &plan, int64_t batch) {
  DenseMap<Value, Value> overwritten;
  // Launches then run in another order than that of their numbers.
  if (llvm::any_of(plan.groups(), std::mem_fn(&Group::repeated)))
    return overwritten;
  for (const Group *group : plan.groups()) {
    Value result = loneResultOf(*group);
    if (!result || !liesInOrder(plan, result) || !hasBatch(shapeOf(result)) ||
        scratchBytesAt(result, batch) < kNegligibleBytes)
      continue;
    if (Value operand = overwrittenBy(plan, *group, result))
      overwritten[result] = operand;
  }
  return overwritten;
}

} // namespace nnc::fusion
