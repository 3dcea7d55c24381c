#include "passes/analysis/Softmax.h"

#include "dialects/nn/Evaluate.h"
#include "passes/analysis/Operands.h"
#include "passes/analysis/Rows.h"

namespace nnc {
using namespace nn;
using enum MapKind;
namespace {

bool dependsOn(Value value, Operation *op) {
  bool found = false;
  walkOperands(value, [&](Value part) {
    found |= part.getDefiningOp() == op;
    return !found && op->isBeforeInBlock(part.getDefiningOp());
  });
  return found;
}

bool isPeak(Value value, ReduceOp maximum) {
  Operation *op = value.getDefiningOp();
  if (!isMap(op, Select))
    return value == maximum;
  Operation *test = op->getOperand(0).getDefiningOp();
  return isMap(test, Eq) && test->getOperand(0) == maximum &&
         repeatedConstant(test->getOperand(1)) == -INFINITY &&
         repeatedConstant(op->getOperand(1)) == 0 && op->getOperand(2) == maximum;
}

Value peakOfExponential(Operation *exponential, ReduceOp maximum) {
  Operation *shifted = exponential->getOperand(0).getDefiningOp();
  if (!isMap(shifted, Sub) || shifted->getOperand(0) != maximum.getInput())
    return nullptr;
  auto repeated = shifted->getOperand(1).getDefiningOp<BroadcastOp>();
  return repeated && isRun(repeated.getAxes(), 0) && isPeak(repeated.getInput(), maximum)
             ? repeated.getInput()
             : nullptr;
}

// Dropout may scale and mask the weights.
Value peakOfTerms(Value terms, ReduceOp maximum) {
  Operation *op = terms.getDefiningOp();
  if (isMap(op, Exp))
    return peakOfExponential(op, maximum);
  if (isMap(op, {Narrow, Cast}) && isa<FloatType>(typeOf(terms).getElementType()))
    return peakOfTerms(op->getOperand(0), maximum);
  if (isMap(op, Select) && repeatedConstant(op->getOperand(2)) == 0 &&
      !dependsOn(op->getOperand(0), maximum))
    return peakOfTerms(op->getOperand(1), maximum);
  if (isMap(op, Mul) && !dependsOn(op->getOperand(1), maximum))
    return peakOfTerms(op->getOperand(0), maximum);
  return nullptr;
}

} // namespace

Value peakScaling(Operation *sum, ReduceOp maximum) {
  auto reduce = dyn_cast<ReduceOp>(sum);
  auto matmul = dyn_cast<ContractOp>(sum);
  bool adds = reduce ? reduce.getKind() == ReduceKind::Sum && reduce.getAxes() == maximum.getAxes()
                     : matmul && matmul.getLhsAxes() == maximum.getAxes() &&
                           !dependsOn(matmul.getRhs(), maximum);
  return adds && maximum.getKind() == ReduceKind::Max ? peakOfTerms(sum->getOperand(0), maximum)
                                                      : nullptr;
}

bool losesItsMaximum(Value value) {
  SetVector<Value> forms;
  forms.insert(value);
  for (size_t next = 0; next < forms.size(); ++next) {
    auto users = forms[next].getUsers();
    auto isMaximum = [](Operation *user) {
      auto reduce = dyn_cast<ReduceOp>(user);
      return reduce && reduce.getKind() == ReduceKind::Max;
    };
    if (llvm::any_of(users, isMaximum) &&
        llvm::any_of(users, [](Operation *user) { return isMap(user, Sub); }))
      return true;
    for (Operation *user : users)
      if (isa<ReshapeOp, PermuteOp>(user) || isMap(user, {Add, Sub, Mul, Div, Select}))
        forms.insert(user->getResult(0));
  }
  return false;
}

Value totalDividing(Operation *op) {
  if (!isMap(op, Mul) || !isBatchedMatmul(op->getOperand(0).getDefiningOp()))
    return nullptr;
  Value weights = op->getOperand(0).getDefiningOp()->getOperand(0);
  Operation *exponential = weights.getDefiningOp();
  Operation *shifted =
      isMap(exponential, Exp) ? exponential->getOperand(0).getDefiningOp() : nullptr;
  auto repeated = op->getOperand(1).getDefiningOp<BroadcastOp>();
  Operation *inverse = repeated ? repeated.getInput().getDefiningOp() : nullptr;
  if (!shifted || !isMap(shifted, Sub) || !losesItsMaximum(shifted->getOperand(0)) || !inverse ||
      !isMap(inverse, Div) || repeatedConstant(inverse->getOperand(0)) != 1)
    return nullptr;
  // A row that is wholly masked has 1 in place of its total.
  Value total = inverse->getOperand(1);
  Operation *sum = total.getDefiningOp();
  if (isMap(sum, Select) && repeatedConstant(sum->getOperand(1)) == 1)
    sum = sum->getOperand(2).getDefiningOp();
  auto reduce = dyn_cast<ReduceOp>(sum);
  return reduce && reduce.getKind() == ReduceKind::Sum && reduce.getInput() == weights ? total
                                                                                       : nullptr;
}

} // namespace nnc
