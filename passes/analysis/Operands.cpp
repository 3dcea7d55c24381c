#include "passes/analysis/Operands.h"

#include "llvm/ADT/SetVector.h"

namespace nnc {
namespace {

// What is left of `budget`. Each slice or gather asks for other elements, so it shares no work.
int64_t spend(Value value, int64_t budget, function_ref<bool(Value)> isFree) {
  walkOperands(value, [&](Value part) {
    Operation *op = part.getDefiningOp();
    if (budget < 0 || isFree(part))
      return false;
    bool moves = isa<nn::SliceOp, nn::GatherOp>(op);
    budget -=
        (moves || isa<nn::MapOp>(op) || takesWindows(op)) + nn::isMap(op, nn::MapKind::MultiplyAdd);
    // The rows of a pick are index arithmetic, as those of any view are.
    if (auto pick = dyn_cast<nn::PickOp>(op))
      budget = spend(pick.getInput(), budget, isFree);
    if (moves)
      for (Value operand : op->getOperands())
        budget = spend(operand, budget, isFree);
    return !moves && !isa<nn::PickOp>(op);
  });
  return budget;
}

} // namespace

void walkOperands(ValueRange roots, function_ref<bool(Value)> enter) {
  SetVector<Value> seen(roots.begin(), roots.end());
  for (size_t next = 0; next < seen.size(); ++next)
    if (Value value = seen[next]; enter(value))
      seen.insert_range(value.getDefiningOp()->getOperands());
}

bool hasReader(Value value, function_ref<bool(Operation *)> matches) {
  llvm::SmallSetVector<Operation *, 8> readers(llvm::from_range, value.getUsers());
  for (size_t next = 0; next < readers.size(); ++next) {
    if (matches(readers[next]))
      return true;
    if (isView(readers[next]))
      readers.insert_range(readers[next]->getUsers());
  }
  return false;
}

bool weighsWindows(Operation *op) {
  auto isWeight = [](Value factor) {
    auto repeated = factor.getDefiningOp<nn::BroadcastOp>();
    return repeated && !hasBatch(shapeOf(repeated.getInput())) &&
           shapeOf(repeated.getInput()).size() > 1;
  };
  auto isShifted = [](Value factor) { return takesWindows(factor.getDefiningOp()); };
  return nn::isMap(op, nn::MapKind::Mul) && llvm::any_of(op->getOperands(), isWeight) &&
         (llvm::any_of(op->getOperands(), isShifted) || llvm::any_of(op->getUsers(), takesWindows));
}

bool sumsWeighedWindows(nn::ReduceOp op) {
  Operation *terms = op.getInput().getDefiningOp();
  while (isa<nn::ShiftOp, nn::PermuteOp>(terms))
    terms = terms->getOperand(0).getDefiningOp();
  return op.getKind() == nn::ReduceKind::Sum && weighsWindows(terms);
}

nn::ShiftOp spacingOf(nn::ReduceOp sum, int64_t axis) {
  DenseSet<int64_t> moved(llvm::from_range, sum.getAxes());
  for (auto shift = sum.getInput().getDefiningOp<nn::ShiftOp>();
       shift && shift.getFill().isZero() && moved.insert(int64_t(shift.getAxis())).second;
       shift = shift.getInput().getDefiningOp<nn::ShiftOp>())
    if (int64_t(shift.getTap()) == axis)
      return sum.getKind() == nn::ReduceKind::Sum && shift.getSpacing() > 1 &&
                     shift.getDilation() == -1 && shift.getStride() == 1
                 ? shift
                 : nullptr;
  return nullptr;
}

bool costExceeds(Value value, int64_t limit, function_ref<bool(Value)> isFree) {
  return spend(value, limit, isFree) < 0;
}

} // namespace nnc
