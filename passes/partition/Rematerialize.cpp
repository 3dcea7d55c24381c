#include "passes/partition/Rematerialize.h"

namespace nnc::fusion {
namespace {

/// The multiply-adds that a matrix unit does, in a fused kernel, while memory moves a byte.
constexpr int64_t kMultiplyAddsPerByte = 50;

int64_t bytesInRow(const Group &home, Value value) {
  return home.rows.widthOf(value) * bytesOf(nn::typeOf(value).getElementType());
}

class Copier {
public:
  Copier(const Plan &plan, const Group &before, const Group &after, Cuts &cuts)
      : plan(plan), before(before), after(after), cuts(cuts) {}

  /// Takes a stored value if it adds less work than it saves, given those taken so far.
  void consider(Value value) {
    int64_t cost = 0;
    SmallVector<Value> needed;
    walkOperands(value, [&](Value part) {
      // What a still earlier launch has stored would have to be read once more.
      if (const Group *home = plan.homeOf(part);
          home && home != &before && plan.isStored(part) && plan.lastUse(part) < after.launch)
        cost += bytesInRow(*home, part);
      if (plan.homeOf(part) != &before || chosen.contains(part))
        return false;
      needed.push_back(part);
      if (auto layer = part.getDefiningOp<nn::MatmulOp>())
        cost +=
            before.rows.widthOf(layer.getLhs()) * before.rows.widthOf(part) / kMultiplyAddsPerByte;
      return true;
    });
    if (cost < 2 * bytesInRow(before, value))
      chosen.insert_range(needed);
  }

  Value copyOf(Value value) {
    Operation *op = value.getDefiningOp();
    bool isRoot = plan.groupOf(op) != nullptr;
    if (plan.homeOf(value) != &before || (isRoot && !chosen.contains(value)))
      return value;
    if (Value known = copies.lookup(value))
      return known;
    auto operands = llvm::map_to_vector(op->getOperands(), [&](Value v) { return copyOf(v); });
    if (!isRoot && llvm::equal(operands, op->getOperands()))
      return copies[value] = value;

    OpBuilder builder(op);
    Operation *copy = builder.clone(*op);
    copy->setOperands(operands);
    if (isRoot)
      cuts.delay(copy, after.launch, Reason::Rematerialized);
    return copies[value] = copy->getResult(0);
  }

private:
  const Plan &plan;
  const Group &before, &after;
  Cuts &cuts;
  DenseSet<Value> chosen;
  DenseMap<Value, Value> copies;
};

} // namespace

void rematerialize(Partition &partition, Operation *last, Operation *first) {
  Plan plan = partition.formGroups();
  const Group &before = *plan.groupOf(last), &after = *plan.groupOf(first);
  Copier copier(plan, before, after, partition.cuts);
  SmallVector<Operation *> later;
  for (Operation &op : *partition.entry.getBody()) {
    Value value = op.getNumResults() == 1 ? op.getResult(0) : nullptr;
    const Group *home = value ? plan.homeOf(value) : nullptr;
    if (home == &before && plan.isStored(value) && plan.lastUse(value) == after.launch)
      copier.consider(value);
    if (home == &after || plan.groupOf(&op) == &after)
      later.push_back(&op);
  }
  for (Operation *op : later)
    for (OpOperand &operand : op->getOpOperands())
      operand.set(copier.copyOf(operand.get()));
}

} // namespace nnc::fusion
