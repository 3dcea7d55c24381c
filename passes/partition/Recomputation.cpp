#include "passes/partition/Recomputation.h"

#include "dialects/nn/Expr.h"
#include "passes/plan/Plan.h"

namespace nnc::fusion {
namespace {

/// The longest sum that is worth repeating.
constexpr int64_t kMostDepth = 256;

bool keepsElements(Operation *op) { return keepsOrder(op) || isa<nn::PermuteOp>(op); }

bool reducesRows(Operation *op) {
  auto reduce = dyn_cast<nn::ReduceOp>(op);
  return reduce && !isAccumulation(op) && isRun(reduce.getAxes(), nn::typeOf(reduce).getRank());
}

// What is left of `budget`. Each slice or gather asks for other elements, so it shares no work.
int64_t spend(Value value, int64_t budget, function_ref<bool(Value)> isFree) {
  walkOperands(value, [&](Value part) {
    Operation *op = part.getDefiningOp();
    if (budget < 0 || isFree(part))
      return false;
    bool moves = isa<nn::SliceOp, nn::GatherOp>(op);
    budget -= (moves || isa<nn::MapOp, nn::ShiftOp>(op)) + nn::isMap(op, nn::MapKind::MultiplyAdd);
    if (moves)
      for (Value operand : op->getOperands())
        budget = spend(operand, budget, isFree);
    return !moves;
  });
  return budget;
}

} // namespace

Recomputation::Recomputation(nn::EntryOp entry, const DenseSet<Operation *> &stored) {
  // The ops whose results all end in a reader that takes them in chunks.
  DenseSet<Operation *> consumed;
  for (Operation &op : llvm::reverse(*entry.getBody())) {
    if ((keepsElements(&op) || (isBatchedMatmul(&op) && !stored.contains(&op))) &&
        llvm::all_of(op.getUsers(), [&](Operation *user) {
          return isBatchedMatmul(user) || reducesRows(user) || consumed.contains(user);
        }))
      consumed.insert(&op);
  }
  for (Operation &op : *entry.getBody()) {
    if (!consumed.contains(&op))
      continue;
    bool readsDerived = llvm::any_of(op.getOperands(), [&](Value v) { return isRecomputed(v); });
    auto matmul = dyn_cast<nn::ContractOp>(op);
    if (matmul ? !readsDerived && staticSize(nn::picked(shapeOf(matmul.getLhs()),
                                                         matmul.getLhsAxes())) <= kMostDepth
                : readsDerived)
      derived.insert(op.getResult(0));
  }
}

bool Recomputation::needsNoTile(Operation *op) const {
  auto isDerivedMap = [&](Operation *user) {
    return isa<nn::MapOp>(user) && isRecomputed(user->getResult(0));
  };
  return isRecomputed(op->getResult(0)) ||
         (isa<nn::BroadcastOp>(op) && llvm::all_of(op->getUsers(), isDerivedMap));
}

SetVector<Operation *> Recomputation::productsUnder(Operation *op) const {
  SetVector<Operation *> matmuls;
  walkOperands(op->getOperands(), [&](Value value) {
    if (isRecomputed(value) && isBatchedMatmul(value.getDefiningOp()))
      matmuls.insert(value.getDefiningOp());
    return isRecomputed(value);
  });
  return matmuls;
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

bool costExceeds(Value value, int64_t limit, function_ref<bool(Value)> isFree) {
  return spend(value, limit, isFree) < 0;
}

} // namespace nnc::fusion
