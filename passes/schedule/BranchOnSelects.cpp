// A select computes both of its arms. Where one is costly and all threads choose alike, as with the
// shuffle of a data set, a branch spares them the arm that is not taken.
// Needs: thread code. Work may move into a loop, so only kernels with few trips are changed.

#include "passes/schedule/Latency.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Dominance.h"
#include "llvm/ADT/MapVector.h"

namespace nnc {
namespace {

/// A branch costs about as much as this many ops.
constexpr size_t kLeastOps = 48;

class Uniformity {
public:
  /// False where it is not known.
  bool holds(Value value) {
    if (auto known = verdicts.find(value); known != verdicts.end())
      return known->second;
    Operation *op = value.getDefiningOp();
    bool verdict = isa<thread::BufferType, thread::SharedType>(value.getType()) ||
                   (op && op->getNumRegions() == 0 && !isa<thread::IdOp, thread::SubgroupOp>(op) &&
                    llvm::all_of(op->getOperands(), [&](Value operand) { return holds(operand); }));
    return verdicts[value] = verdict;
  }

private:
  DenseMap<Value, bool> verdicts;
};

bool isArithmetic(Operation *op) {
  return op && op->getNumOperands() != 0 &&
         isa<arith::ArithDialect, math::MathDialect>(op->getDialect());
}

/// The arithmetic that only the true arms of `selects` need.
SetVector<Operation *> onlyFor(ArrayRef<arith::SelectOp> selects) {
  SetVector<Operation *> found;
  auto staysInside = [&](OpOperand &use) {
    return found.contains(use.getOwner()) ||
           (use.getOperandNumber() == 1 && llvm::is_contained(selects, use.getOwner()));
  };
  auto visit = [&](Value value) {
    Operation *op = value.getDefiningOp();
    if (isArithmetic(op) && !llvm::is_contained(selects, op) &&
        llvm::all_of(op->getUses(), staysInside))
      found.insert(op);
  };
  for (arith::SelectOp select : selects)
    visit(select.getTrueValue());
  for (size_t next = 0; next < found.size(); ++next)
    llvm::for_each(found[next]->getOperands(), visit);
  return found;
}

/// `selects` share a condition and a block, and are in order.
bool branch(ArrayRef<arith::SelectOp> selects) {
  SetVector<Operation *> arm = onlyFor(selects);
  if (arm.size() < kLeastOps)
    return false;
  arith::SelectOp first = selects.front();
  auto taken = llvm::map_to_vector(selects, [](arith::SelectOp op) { return op.getTrueValue(); });
  DominanceInfo dominance;
  auto isAtHand = [&](Value value) {
    return arm.contains(value.getDefiningOp()) || dominance.properlyDominates(value, first);
  };
  if (!llvm::all_of(taken, isAtHand) ||
      !llvm::all_of(arm, [&](Operation *op) { return llvm::all_of(op->getOperands(), isAtHand); }))
    return false;

  // The selects stay, because their other arms may not be known yet.
  OpBuilder builder(first);
  Location loc = first.getLoc();
  auto choice =
      scf::IfOp::create(builder, loc, ValueRange(taken).getTypes(), first.getCondition(), true);
  // An op was found only after all of its users.
  for (Operation *op : arm)
    op->moveBefore(choice.thenBlock(), choice.thenBlock()->begin());
  builder.setInsertionPointToEnd(choice.thenBlock());
  scf::YieldOp::create(builder, loc, taken);
  builder.setInsertionPointToEnd(choice.elseBlock());
  auto zeros = llvm::map_to_vector(taken, [&](Value value) -> Value {
    return arith::ConstantOp::create(builder, loc, builder.getZeroAttr(value.getType()));
  });
  scf::YieldOp::create(builder, loc, zeros);
  for (auto [select, result] : llvm::zip(selects, choice.getResults()))
    select->setOperand(1, result);
  return true;
}

} // namespace

bool branchOnSelects(thread::KernelOp kernel) {
  if (!sharedBudgetOf(kernel))
    return false;
  Uniformity uniformity;
  llvm::MapVector<std::pair<Value, Block *>, SmallVector<arith::SelectOp>> groups;
  kernel.walk([&](arith::SelectOp select) {
    if (select.getType().isInteger(32) && uniformity.holds(select.getCondition()))
      groups[{select.getCondition(), select->getBlock()}].push_back(select);
  });
  bool changed = false;
  for (auto &selects : llvm::make_second_range(groups))
    changed |= branch(selects);
  return changed;
}

} // namespace nnc
