#include "passes/analysis/TableRows.h"

#include "llvm/ADT/TypeSwitch.h"

namespace nnc {

bool staysInRows(Operation *op, int64_t rows) {
  if (op->getNumResults() != 1 || hasBatch(shapeOf(op->getResult(0))))
    return false;
  if (keepsOrder(op))
    return staticSize(shapeOf(op->getResult(0))) % rows == 0;
  std::optional<size_t> axes = Rows{rows}.axesIn(shapeOf(op->getResult(0)));
  if (!axes || op->getNumOperands() != 1 || Rows{rows}.axesIn(shapeOf(op->getOperand(0))) != axes)
    return false;
  return TypeSwitch<Operation *, bool>(op)
      .Case([&](nn::SliceOp view) { return view.getAxis() >= *axes; })
      .Case([&](nn::BroadcastOp view) { return isRun(view.getAxes().take_front(*axes), 0); })
      .Case([&](nn::ReduceOp sum) { return sum.getAxes().front() >= int64_t(*axes); })
      .Default(false);
}

} // namespace nnc
