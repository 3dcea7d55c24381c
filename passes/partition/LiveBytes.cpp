#include "passes/partition/LiveBytes.h"

namespace nnc::fusion {

LiveBytes::LiveBytes(const Plan &plan, int64_t batch) : batch(batch), byLaunch(1) {
  for (const Group *group : plan.groups())
    for (Operation *root : group->roots)
      for (Value value : root->getResults())
        if (plan.isStored(value) && hasBatch(shapeOf(value)))
          add(value, group->launch, lastUses[value] = plan.lastUse(value));
}

void LiveBytes::add(Value value, int first, int last) {
  byLaunch.resize(std::max<size_t>(byLaunch.size(), last + 1));
  int64_t bytes = scratchBytesOf(value) * Rows::of(shapeOf(value).take_front(1)).at(batch);
  for (int launch = first; launch <= last; ++launch)
    byLaunch[launch] += bytes;
}

bool LiveBytes::extend(Operation *op, int launch, int64_t limit) {
  SmallVector<int64_t> before = byLaunch;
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
    byLaunch = std::move(before);
    return false;
  }
  for (Value value : extended)
    lastUses[value] = launch;
  return true;
}

} // namespace nnc::fusion
