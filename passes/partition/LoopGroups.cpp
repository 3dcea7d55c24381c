// The part of `formGroups` for loops. Where one group can hold all that a loop carries, it keeps
// that in registers and runs through the steps itself. Otherwise the loop's ops form groups as any
// do, whose launches are repeated for each step.

#include "passes/partition/LoopGroups.h"

#include "passes/partition/GroupFormer.h"

namespace nnc::fusion {

std::optional<Group::Kind> GroupFormer::kindForSteps(Rows rows,
                                                     const SetVector<Operation *> &members) const {
  auto isMember = [&](Value value) { return members.contains(value.getDefiningOp()); };
  auto staysInRows = [&](Operation *op) {
    if (auto matmul = dyn_cast<nn::MatmulOp>(op))
      return Rows::of(shapeOf(matmul).take_front(matmul.getRowAxes())) == rows &&
             !isMember(matmul.getPacked());
    if (auto reduction = dyn_cast<nn::ReduceOp>(op))
      return rows.axesIn(shapeOf(reduction.getInput()).take_front(reduction.getAxes().front()))
          .has_value();
    return isa<nn::PreviousOp, nn::CarryOp>(op) || keepsRows(op, rows, isMember);
  };
  SetVector<int64_t> widths;
  bool areMaps = true;
  for (Operation *op : members) {
    Value value = isa<nn::CarryOp>(op) ? op->getOperand(0) : op->getResult(0);
    if (!rows.axesIn(shapeOf(value)) || !staysInRows(op) || cuts.isApart(op) || cuts.stores(op) ||
        cuts.find(op, plan::CutKind::Delay))
      return std::nullopt;
    widths.insert(rows.widthOf(value));
    areMaps &= keepsOrder(op) || isa<nn::PreviousOp, nn::CarryOp>(op);
  }
  if (*llvm::max_element(widths) <= maxWidth)
    return Group::WholeRows;
  return areMaps && widths.size() == 1 ? std::optional(Group::Blocks) : std::nullopt;
}

void GroupFormer::placeLoop(nn::LoopOp loop, const SetVector<Operation *> &members) {
  for (Operation *op : members)
    if (auto matmul = dyn_cast<nn::MatmulOp>(op);
        matmul && !members.contains(matmul.getPacked().getDefiningOp()))
      placePacking(matmul);
  Start start{members.front(), meet(nn::inputsOf(members).getArrayRef()).ready, Reason::Loop};
  Rows rows = Rows::of(shapeOf(members.front()->getResult(0)).take_front(shapeOf(loop).size()));
  Group *single = nullptr;
  if (std::optional<Group::Kind> kind = kindForSteps(rows, members)) {
    int64_t width = kind == Group::Blocks ? rows.widthOf(members.front()->getResult(0)) : 0;
    single = &sharedGroup(*kind, start, rows, width);
    single->repeated = false;
  }

  size_t earlierGroups = plan.addedGroups().size();
  Availability inStep{start.launch + bool(single), Reason::Loop, single};
  for (Operation *op : members) {
    auto isMember = [&](Value value) { return members.contains(value.getDefiningOp()); };
    if (auto previous = dyn_cast<nn::PreviousOp>(op))
      makeAvailable(previous, inStep);
    else if (isa<nn::MatmulOp>(op) && llvm::none_of(op->getOperands(), isMember))
      placeMatmul(cast<nn::MatmulOp>(op), inStep);
    else if (auto passed = dyn_cast<nn::CarryOp>(op))
      single ? addRoot(op, *single, positions[op]) : placeCarry(passed);
    else
      place(op);
  }

  // What follows takes all steps at once, and so joins no group of the loop.
  int last = start.launch;
  for (const Group &group : llvm::drop_begin(plan.addedGroups(), earlierGroups))
    last = group.loop == loop ? std::max(last, group.launch) : last;
  for (Operation *op : members)
    for (Value result : op->getResults())
      available[result] = {last + 1, Reason::Loop, nullptr, available[result].after};
}

void GroupFormer::placeCarry(nn::CarryOp op) {
  Availability operands = meet(op->getOperands());
  Group &group = canJoin(op, operands)
                     ? *operands.home
                     : groupForElements(startOf(op, operands, Reason::Loop), op.getNext());
  addRoot(op, group, positions[op]);
}

LogicalResult checkLoops(const Plan &plan) {
  for (const Group *group : plan.groups()) {
    nn::LoopOp loop = group->loop;
    if (!loop)
      continue;
    Rows steps = Rows::of(shapeOf(loop));
    for (Operation *root : group->roots) {
      Value value = root->getNumResults() == 0 ? root->getOperand(0) : root->getResult(0);
      ArrayRef<int64_t> leading = shapeOf(value).take_front(shapeOf(loop).size());
      if (isAccumulation(root) || isa<nn::ScatterOp>(root) || !hasBatch(leading.take_front(1)) ||
          leading.drop_front() != shapeOf(loop).drop_front() ||
          group->rows.count % steps.count != 0 ||
          (steps.count % int64_t(loop.getSteps()) != 0 && group->rows.size != steps.size))
        return emitError(root->getLoc())
               << "this, or its gradient, cannot run one step of a loop at a time; keep the batch "
                  "as the first axis, and look up in tables before the loop";
    }
  }
  return success();
}

} // namespace nnc::fusion
