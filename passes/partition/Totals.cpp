#include "passes/partition/Totals.h"

namespace nnc::fusion {
namespace {

/// Fewer rows leave so few parts that adding them again costs less than a launch.
constexpr int64_t kManyRows = 2048;

bool sumsManyRows(Operation *op, int64_t batch) {
  ArrayRef<int64_t> terms = shapeOf(op->getOperand(0)), total = shapeOf(op->getResult(0));
  return isa<nn::ReduceOp>(op) && hasBatch(terms) && !total.empty() &&
         staticSize(terms) * batch >= kManyRows * staticSize(total);
}

} // namespace

void storeBroadcastTotals(nn::EntryOp entry, const Setting &setting, Cuts &cuts) {
  for (nn::BroadcastOp broadcast : llvm::to_vector(entry.getOps<nn::BroadcastOp>())) {
    Value total = broadcast.getInput();
    if (!hasBatch(shapeOf(broadcast)) || hasBatch(shapeOf(total)))
      continue;
    bool hasManyParts = false;
    walkOperands(total, [&](Value value) {
      Operation *op = value.getDefiningOp();
      hasManyParts |= isAccumulation(op) && sumsManyRows(op, setting.batch);
      return (isa<nn::MapOp>(op) || isView(op)) && !cuts.stored.contains(op);
    });
    if (!hasManyParts)
      continue;
    // A sum's own place in scratch memory holds its parts.
    if (isAccumulation(total.getDefiningOp())) {
      OpBuilder builder(broadcast);
      total = nn::ReshapeOp::create(builder, broadcast.getLoc(), total.getType(), total);
      broadcast.getInputMutable().assign(total);
    }
    cuts.stored.insert(total.getDefiningOp());
  }
}

} // namespace nnc::fusion
