#include "passes/partition/Totals.h"

namespace nnc::fusion {
namespace {

/// Fewer rows leave so few partials that adding them again costs less than a launch.
constexpr int64_t kManyRows = 2048;

bool sumsManyRows(Operation *op, int64_t batch) {
  ArrayRef<int64_t> terms = shapeOf(op->getOperand(0)), total = shapeOf(op->getResult(0));
  return isa<nn::ReduceOp>(op) && hasBatch(terms) && !total.empty() &&
         staticSize(terms) * batch >= kManyRows * staticSize(total);
}

nn::ReshapeOp createTotal(OpBuilder builder, Location loc, Value sum) {
  return nn::ReshapeOp::create(builder, loc, sum.getType(), sum);
}

} // namespace

Operation *totalForAllReaders(Operation *sum) {
  nn::ReshapeOp total =
      createTotal(OpBuilder(sum->getNextNode()), sum->getLoc(), sum->getResult(0));
  sum->replaceUsesWithIf(total->getResults(), [&](OpOperand &use) {
    return use.getOwner() != total && !isa<nn::AllFiniteOp>(use.getOwner());
  });
  return total;
}

void storeBroadcastTotals(Partition &partition) {
  for (nn::BroadcastOp broadcast : llvm::to_vector(partition.entry.getOps<nn::BroadcastOp>())) {
    Value total = broadcast.getInput();
    if (!hasBatch(shapeOf(broadcast)) || hasBatch(shapeOf(total)))
      continue;
    bool hasManyPartials = false;
    walkOperands(total, [&](Value value) {
      Operation *op = value.getDefiningOp();
      hasManyPartials |= isAccumulation(op) && sumsManyRows(op, partition.setting.batch);
      return (isa<nn::MapOp>(op) || isView(op)) && !partition.cuts.stores(op);
    });
    if (!hasManyPartials)
      continue;
    if (isAccumulation(total.getDefiningOp())) {
      total = createTotal(OpBuilder(broadcast), broadcast.getLoc(), total);
      broadcast.getInputMutable().assign(total);
    }
    partition.cuts.store(total.getDefiningOp(), Reason::Total);
  }
}

} // namespace nnc::fusion
