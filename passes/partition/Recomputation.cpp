#include "passes/partition/Recomputation.h"

#include "dialects/nn/Expr.h"

namespace nnc::fusion {
namespace {

/// The longest K of a matmul that is worth recomputing.
constexpr int64_t kMostDepth = 256;

bool keepsElements(Operation *op) { return keepsOrder(op) || isa<nn::PermuteOp>(op); }

bool reducesRows(Operation *op) {
  auto reduce = dyn_cast<nn::ReduceOp>(op);
  return reduce && !isAccumulation(op) && isRun(reduce.getAxes(), nn::typeOf(reduce).getRank());
}

} // namespace

Recomputation::Recomputation(nn::EntryOp entry, const Cuts &cuts) {
  // The ops whose results all end in a reader that takes them in chunks.
  DenseSet<Operation *> consumed;
  for (Operation &op : llvm::reverse(*entry.getBody())) {
    if ((keepsElements(&op) || (isBatchedMatmul(&op) && !cuts.stores(&op))) &&
        llvm::all_of(op.getUsers(), [&](Operation *user) {
          return isBatchedMatmul(user) || reducesRows(user) || consumed.contains(user);
        }))
      consumed.insert(&op);
  }
  for (Operation &op : *entry.getBody()) {
    if (!consumed.contains(&op))
      continue;
    bool readsRecomputed = llvm::any_of(op.getOperands(), [&](Value v) { return isRecomputed(v); });
    auto matmul = dyn_cast<nn::ContractOp>(op);
    if (matmul ? !readsRecomputed && staticSize(nn::picked(shapeOf(matmul.getLhs()),
                                                           matmul.getLhsAxes())) <= kMostDepth
               : readsRecomputed)
      recomputed.insert(op.getResult(0));
  }
}

bool Recomputation::needsNoTile(Operation *op) const {
  auto isRecomputedMap = [&](Operation *user) {
    return isa<nn::MapOp>(user) && isRecomputed(user->getResult(0));
  };
  return isRecomputed(op->getResult(0)) ||
         (isa<nn::BroadcastOp>(op) && llvm::all_of(op->getUsers(), isRecomputedMap));
}

} // namespace nnc::fusion
