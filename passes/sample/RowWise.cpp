#include "passes/sample/RowWise.h"

#include "passes/analysis/Rows.h"

namespace nnc::sample {
namespace {

bool isBatched(Value value) { return fusion::hasBatch(fusion::shapeOf(value)); }

// No view, and no index, reaches along the batch. So rows meet only where the batch axis ends.
bool mixesRows(Operation *op) {
  return llvm::any_of(op->getOperands(), isBatched) && !llvm::all_of(op->getResults(), isBatched);
}

} // namespace

LogicalResult checkRowWise(ArrayRef<Operation *> ops) {
  const auto *mixer = llvm::find_if(ops, mixesRows);
  if (mixer == ops.end())
    return success();
  InFlightDiagnostic error = emitError((*mixer)->getLoc());
  error << "this, or a grad() of it, combines all rows of the batch, but a function sees only one "
           "sample";
  error.attachNote() << "keep axis 0 out of reductions and products, or start the function after "
                        "this step, with an entry that has 'from' and 'to'";
  return error;
}

} // namespace nnc::sample
