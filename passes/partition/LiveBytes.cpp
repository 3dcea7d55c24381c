#include "passes/partition/LiveBytes.h"

#include "passes/plan/InPlace.h"

namespace nnc::fusion {

LiveBytes::LiveBytes(const Plan &plan, int64_t batch) : batch(batch), byLaunch(1) {
  DenseMap<Value, Value> inPlace = findInPlace(plan, batch);
  for (const Group *group : plan.groups())
    for (Operation *root : group->roots)
      for (Value value : root->getResults())
        if (plan.isStored(value) && hasBatch(shapeOf(value)))
          add(value, group->launch + inPlace.contains(value),
              lastUses[value] = plan.lastUse(value));
        else if (isWeightGradient(root))
          add(value, group->launch, plan.lastUse(value));
  partials.resize(byLaunch.size() + 1);
  for (const Group *group : plan.groups())
    if (group->kind == Group::SplitK)
      partials[group->launch] = std::max(partials[group->launch], partialsOf(*group));
}

int64_t LiveBytes::partialsOf(const Group &gradient) {
  return (gradient.tiling.splits - 1) * scratchBytesOf(gradient.roots.front()->getResult(0));
}

int64_t LiveBytes::peak() const {
  int64_t most = 0;
  for (auto [values, more] : llvm::zip(byLaunch, partials))
    most = std::max(most, values + more);
  return most;
}

void LiveBytes::add(Value value, int first, int last, int64_t copies) {
  byLaunch.resize(std::max<size_t>(byLaunch.size(), last + 1));
  for (int launch = first; launch <= last; ++launch)
    byLaunch[launch] += copies * scratchBytesAt(value, batch);
}

bool LiveBytes::delay(const Group &gradient, int launch, int64_t limit) {
  Operation *op = gradient.roots.front();
  std::pair before(byLaunch, partials);
  partials[gradient.launch] = 0;
  partials[launch] = std::max(partials[launch], partialsOf(gradient));
  add(op->getResult(0), gradient.launch, launch - 1, -1);
  SmallVector<Value> extended;
  walkOperands(op->getOperands(), [&](Value value) {
    auto last = lastUses.find(value);
    if (last != lastUses.end() && last->second < launch) {
      add(value, last->second + 1, launch);
      extended.push_back(value);
    }
    return last == lastUses.end() && hasBatch(shapeOf(value));
  });
  if (peak() > limit) {
    std::tie(byLaunch, partials) = std::move(before);
    return false;
  }
  for (Value value : extended)
    lastUses[value] = launch;
  return true;
}

} // namespace nnc::fusion
