#include "passes/partition/RematerializeSteps.h"

namespace nnc::fusion {
namespace {

bool isOneLaunch(const Group *group) { return group && group->loop && !group->repeated; }

class Copier {
public:
  Copier(const Plan &plan, const Group &backward) : plan(plan), backward(backward) {}

  /// `value` itself, unless it follows from a matmul of the forward pass. Copies go before `user`.
  Value copyOf(Value value, Operation *user) {
    if (Value known = copies.lookup(value))
      return known;
    Operation *op = value.getDefiningOp();
    const Group *home = plan.homeOf(value);
    bool isMatmul = isa<nn::MatmulOp>(op);
    bool isForward = isOneLaunch(home) && home != &backward && home->rows == backward.rows &&
                     home->launch < backward.launch &&
                     nn::LoopOp(home->loop).getReverse() != nn::LoopOp(backward.loop).getReverse();
    if (!(isMatmul ? isForward : isa<nn::MapOp>(op)) || isStoredAnyway(value))
      return value;
    auto operands =
        llvm::map_to_vector(op->getOperands(), [&](Value part) { return copyOf(part, user); });
    if (!isMatmul && llvm::equal(operands, op->getOperands()))
      return copies[value] = value;
    Operation *copy = OpBuilder(user).clone(*op);
    copy->setOperands(operands);
    copy->setDiscardableAttrs(ArrayRef<NamedAttribute>());
    if (isMatmul)
      nn::adopt(backward.loop, copy);
    return copies[value] = copy->getResult(0);
  }

private:
  // The gradients of weights are taken of all steps at once.
  static bool isStoredAnyway(Value value) {
    return llvm::any_of(value.getUsers(), isWeightGradient);
  }

  const Plan &plan;
  const Group &backward;
  DenseMap<Value, Value> copies;
};

} // namespace

bool rematerializeSteps(Partition &partition) {
  Plan plan = partition.formGroups();
  bool changed = false;
  for (const Group *group : llvm::make_filter_range(plan.groups(), isOneLaunch)) {
    Copier copier(plan, *group);
    SetVector<Operation *> members = nn::membersOf(group->loop);
    for (Operation *op : members)
      for (OpOperand &operand : op->getOpOperands())
        if (Value old = operand.get(); !members.contains(old.getDefiningOp())) {
          operand.set(copier.copyOf(old, op));
          changed |= operand.get() != old;
        }
  }
  nn::eraseUnusedOps(*partition.entry.getBody());
  partition.cuts = Cuts::of(partition.entry);
  return changed;
}

} // namespace nnc::fusion
