// The part of a region's emitter that finds the steps which sweep a row, and gives them one loop.

#include "dialects/nn/Evaluate.h"
#include "passes/fusion/GroupedProducts.h"
#include "passes/fusion/RegionEmitter.h"
#include "passes/thread/ScalarCode.h"

#include "llvm/Support/SaveAndRestore.h"

namespace nnc::fusion {
using tile::kUniform;

/// Each holds its result in registers throughout their loop.
constexpr size_t kMostSweeps = 3;

// A product's chunks are reduced where they lie, on the matrix unit.
std::optional<Sweep> RegionEmitter::sweepOfRow(nn::ReduceOp op) {
  Value input = op.getInput();
  if (!region.groupRows || !reducesWholeRows(op) || evaluator.holds(input))
    return std::nullopt;
  Sweep sweep{.length = region.rows.widthOf(input)};
  TypedAttr identity = identityOf(op.getKind(), tileElementOf(op));
  if (op.getAxes().size() == 1)
    sweep.skipTriangle(kernel, input, op.getAxes().front(), evaluator.indicesOf(input, 0),
                       nn::numberOf(identity));
  if (sweep.length <= region.sizes.chunk && !sweep.from && !sweep.to)
    return std::nullopt;
  sweep.initial = b.spread(b.constant(identity), {tileRows, kUniform});
  sweep.fold = [this, op, input](const Columns &columns, Value total) mutable {
    return b.map(combinerOf(op.getKind()), {total, reduceTile(op, fullTile(input, columns))});
  };
  return sweep;
}

std::optional<Sweep> RegionEmitter::sweepOf(Operation *step) {
  if (auto reduction = dyn_cast<nn::ReduceOp>(step); reduction && !isAccumulation(step))
    return sweepOfRow(reduction);
  if (!isGroupedProduct(step))
    return std::nullopt;
  auto op = cast<nn::ContractOp>(step);
  Columns columns = columnsFor(region.rows.widthOf(op));
  llvm::SaveAndRestore current(accesses.columns, columns);
  return sweepOfGroups(kernel, evaluator, op, evaluator.indicesOf(op, columns.index), region.sizes);
}

bool RegionEmitter::hasOperands(Operation *step) const {
  bool has = true;
  walkOperands(step->getOperands(), [&](Value value) {
    Operation *op = value.getDefiningOp();
    const Region *maker = kernel.plan.regionOf(op);
    if (!maker || (maker == &region && !isa<nn::ProductOp, nn::ContractOp, nn::ReduceOp>(op)))
      return has;
    has &= maker != &region || computed.contains(op);
    return false;
  });
  return has;
}

bool RegionEmitter::sweepTogether(ArrayRef<Operation *> steps) {
  std::optional<Sweep> lead = sweepOf(steps.front());
  if (!lead)
    return false;
  SetVector<Operation *> products = kernel.plan.recomputedFor(steps.front());
  SmallVector<Operation *> joined{steps.front()};
  SmallVector<Sweep> sweeps{*lead};
  for (Operation *step : steps.drop_front()) {
    auto isShared = [&](Operation *product) { return products.contains(product); };
    if (joined.size() == kMostSweeps || computed.contains(step) ||
        llvm::none_of(kernel.plan.recomputedFor(step), isShared) || !hasOperands(step))
      continue;
    if (std::optional<Sweep> sweep = sweepOf(step); sweep && sweep->runsLike(*lead)) {
      joined.push_back(step);
      sweeps.push_back(*sweep);
    }
  }
  for (auto [step, result] : llvm::zip(joined, runSweeps(kernel, sweeps, region.sizes)))
    evaluator.define(step->getResult(0), result);
  computed.insert_range(joined);
  return true;
}

} // namespace nnc::fusion
