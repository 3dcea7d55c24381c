// The rewrites that make new ops; dialects/nn/Fold.cpp has those that don't. Each moves work to a
// smaller shape or removes a view, and none changes where infinities and NaNs arise.

#include "dialects/nn/Evaluate.h"
#include "dialects/nn/Loops.h"
#include "passes/graph/Passes.h"

#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

#include <map>

namespace nnc {
#define GEN_PASS_DEF_SIMPLIFYPASS
#include "passes/graph/Passes.h.inc"

using namespace nn;
namespace {

/// Replaces an op by what `rule` returns for it, unless that is null.
template <typename Op, Expr (*rule)(Op, ImplicitLocOpBuilder &)>
LogicalResult rewriteWith(Op op, PatternRewriter &rewriter) {
  ImplicitLocOpBuilder builder(op.getLoc(), rewriter);
  Expr replacement = rule(op, builder);
  if (!replacement)
    return rewriter.notifyMatchFailure(op, "already as simple as this rule makes it");
  rewriter.replaceOp(op, replacement.value());
  return success();
}

// A constant of equal elements is a broadcast, which other rules see through.
Expr broadcastSplat(ConstantOp op, ImplicitLocOpBuilder &builder) {
  auto splat = dyn_cast<SplatElementsAttr>(op.getValue());
  if (!splat || typeOf(op).getRank() == 0)
    return {};
  double number = numberOf(splat.getSplatValue<Attribute>());
  return expand(scalar(builder, splat.getElementType(), number), typeOf(op).getShape());
}

// view(broadcast(number)) = broadcast(number)
template <typename Op>
Expr rebroadcastScalar(Op view, ImplicitLocOpBuilder &builder) {
  Value number = repeatedScalar(view.getInput());
  return number ? expand({builder, number}, typeOf(view).getShape()) : Expr();
}

// f(broadcast(a), broadcast(b)) = broadcast(f(a, b)), along the axes that neither varies on.
Expr mapBeforeBroadcast(MapOp op, ImplicitLocOpBuilder &builder) {
  RankedTensorType type = typeOf(op);
  SmallVector<BroadcastOp> inputs;
  for (Value input : op.getInputs())
    if (!inputs.emplace_back(input.getDefiningOp<BroadcastOp>()))
      return {};
  Shape axes, shape;
  for (int64_t axis : llvm::seq(type.getRank())) {
    if (llvm::any_of(inputs,
                     [&](BroadcastOp in) { return llvm::is_contained(in.getAxes(), axis); })) {
      axes.push_back(axis);
      shape.push_back(type.getDimSize(axis));
    }
  }
  if (std::ssize(axes) == type.getRank())
    return {};
  SmallVector<Value> operands;
  for (BroadcastOp input : inputs) {
    Shape positions;
    for (int64_t axis : input.getAxes())
      positions.push_back(llvm::find(axes, axis) - axes.begin());
    operands.push_back(broadcast({builder, input.getInput()}, shape, positions).value());
  }
  Value small = builder.createOrFold<MapOp>(type.clone(shape), op.getKind(), operands);
  return broadcast({builder, small}, type.getShape(), axes);
}

Expr squareByMultiplying(MapOp op, ImplicitLocOpBuilder &builder) {
  if (op.getKind() != MapKind::Pow || repeatedConstant(op.getOperand(1)) != 2)
    return {};
  Expr x(builder, op.getOperand(0));
  return x * x;
}

// 1 + erf(x / sqrt 2) = 2 normal_cdf(x), as exporters write gelu.
Expr recognizeNormalCdf(MapOp op, ImplicitLocOpBuilder &builder) {
  if (op.getKind() != MapKind::Add)
    return {};
  unsigned side = repeatedConstant(op.getOperand(0)) == 1 ? 1 : 0;
  Operation *erf = op.getOperand(side).getDefiningOp();
  if (!isMap(erf, MapKind::Erf) || repeatedConstant(op.getOperand(1 - side)) != 1)
    return {};
  Operation *scaled = erf->getOperand(0).getDefiningOp();
  if (!isMap(scaled, {MapKind::Mul, MapKind::Div}))
    return {};
  double factor = isMap(scaled, MapKind::Mul) ? llvm::numbers::inv_sqrt2 : llvm::numbers::sqrt2;
  if (repeatedConstant(scaled->getOperand(1)) != float(factor))
    return {};
  return 2 * map(MapKind::NormalCdf, Expr(builder, scaled->getOperand(0)));
}

/// The parts of a sum of joins that are not zeros, so long as none overlaps another.
class PaddedSum {
public:
  explicit PaddedSum(int64_t axis) : axis(axis) {}

  /// False, with nothing changed, unless `term` is a join that fits in.
  bool add(Value term) {
    auto join = term.getDefiningOp<ConcatOp>();
    if (!join || int64_t(join.getAxis()) != axis)
      return false;
    std::map<int64_t, Value> added;
    int64_t end = 0;
    for (Value part : join.getInputs()) {
      int64_t start = std::exchange(end, end + sizeOf(part));
      if (repeatedConstant(part) == 0)
        continue;
      auto after = parts.lower_bound(end);
      if (after != parts.begin() && endOf(*std::prev(after)) > start)
        return false;
      added.emplace(start, part);
    }
    parts.merge(added);
    return true;
  }

  Expr join(RankedTensorType type, ImplicitLocOpBuilder &builder) const {
    SmallVector<Expr> all;
    Shape gap(type.getShape());
    int64_t end = 0;
    auto zerosUpTo = [&](int64_t start) {
      if (gap[axis] = start - end; gap[axis] > 0)
        all.push_back(expand(scalar(builder, type.getElementType(), 0), gap));
    };
    for (const Part &part : parts) {
      zerosUpTo(part.first);
      all.emplace_back(builder, part.second);
      end = endOf(part);
    }
    zerosUpTo(type.getDimSize(axis));
    return concat(all, axis);
  }

private:
  using Part = std::pair<const int64_t, Value>;

  int64_t sizeOf(Value part) const { return typeOf(part).getDimSize(axis); }
  int64_t endOf(const Part &part) const { return part.first + sizeOf(part.second); }

  int64_t axis;
  /// By their starts.
  std::map<int64_t, Value> parts;
};

// [a 0] + [0 b] = [a b], as for the gradients of a tensor's slices. A chain of such sums is joined
// at once, since a join for each would take quadratic time.
LogicalResult joinPaddedTerms(MapOp op, PatternRewriter &rewriter) {
  auto first = op.getOperand(0).getDefiningOp<ConcatOp>();
  if (op.getKind() != MapKind::Add || !first)
    return rewriter.notifyMatchFailure(op, "adds nothing to a join");
  PaddedSum sum(int64_t(first.getAxis()));
  if (!sum.add(first) || !sum.add(op.getOperand(1)))
    return rewriter.notifyMatchFailure(op, "its terms overlap");

  SmallVector<Operation *> chain{op};
  while (chain.back()->hasOneUse()) {
    OpOperand &use = *chain.back()->use_begin();
    if (!isMap(use.getOwner(), MapKind::Add) ||
        !sum.add(use.getOwner()->getOperand(1 - use.getOperandNumber())))
      break;
    chain.push_back(use.getOwner());
  }
  Operation *last = chain.pop_back_val();
  rewriter.setInsertionPoint(last);
  ImplicitLocOpBuilder builder(last->getLoc(), rewriter);
  rewriter.replaceOp(last, sum.join(typeOf(op), builder).value());
  for (Operation *link : llvm::reverse(chain))
    rewriter.eraseOp(link);
  return success();
}

Expr dropStillShift(ShiftOp op, ImplicitLocOpBuilder &builder) {
  Expr x(builder, op.getInput());
  Shift by = Shift::of(op);
  bool still = x.shape()[by.tap] == 1 && by.offset == 0 && by.stride == 1 && by.spacing == 1;
  return still && by.size == x.shape()[by.axis] ? x : Expr();
}

Expr dropSingleTerms(ReduceOp op, ImplicitLocOpBuilder &builder) {
  Expr x(builder, op.getInput());
  bool single = llvm::all_of(op.getAxes(), [&](int64_t axis) { return x.shape()[axis] == 1; });
  return single ? reshape(x, typeOf(op).getShape()) : Expr();
}

// A contract that sums nothing is a product of broadcasts.
Expr multiplyOuterProduct(ContractOp op, ImplicitLocOpBuilder &builder) {
  Expr lhs(builder, op.getLhs()), rhs(builder, op.getRhs());
  if (!op.getLhsAxes().empty() || !lhs.element().isF32())
    return {};
  ArrayRef<int64_t> shape = typeOf(op).getShape();
  Shape lhsKept = otherAxes(lhs.rank(), {}, int64_t(op.getGroups()));
  return broadcast(lhs, shape, otherAxes(lhs.rank(), {})) *
         broadcast(rhs, shape, otherAxes(std::ssize(shape), lhsKept));
}

Expr contractLike(ContractOp model, Expr lhs, ArrayRef<int64_t> lhsAxes, Expr rhs,
                  ArrayRef<int64_t> rhsAxes) {
  Expr result = contract(lhs, lhsAxes, rhs, rhsAxes, int64_t(model.getGroups()));
  result.value().getDefiningOp<ContractOp>().setTf32(model.getTf32());
  return result;
}

// Looks through a permute of a contract's operand if it moves only the summed axes.
bool skipPermute(Value &operand, Shape &summed, int64_t groups) {
  auto permute = operand.getDefiningOp<PermuteOp>();
  if (!permute)
    return false;
  ArrayRef<int64_t> source = permute.getAxes();
  auto inSource = [&](ArrayRef<int64_t> axes) {
    return llvm::map_to_vector(axes, [&](int64_t axis) { return source[axis]; });
  };
  if (!llvm::equal(source.take_front(groups), llvm::seq(groups)) ||
      !llvm::is_sorted(inSource(otherAxes(std::ssize(source), summed))))
    return false;
  summed = inSource(summed);
  operand = permute.getInput();
  return true;
}

Expr contractBeforePermute(ContractOp op, ImplicitLocOpBuilder &builder) {
  Value lhs = op.getLhs(), rhs = op.getRhs();
  Shape lhsAxes(op.getLhsAxes()), rhsAxes(op.getRhsAxes());
  auto groups = int64_t(op.getGroups());
  if (!skipPermute(lhs, lhsAxes, groups) && !skipPermute(rhs, rhsAxes, groups))
    return {};
  return contractLike(op, {builder, lhs}, lhsAxes, {builder, rhs}, rhsAxes);
}

// transpose(a b) = transpose(b) transpose(a)
Expr swapPermutedContract(PermuteOp op, ImplicitLocOpBuilder &builder) {
  auto contraction = op.getInput().getDefiningOp<ContractOp>();
  if (!contraction || !contraction->hasOneUse())
    return {};
  Expr lhs(builder, contraction.getLhs()), rhs(builder, contraction.getRhs());
  Shape swapped = otherAxes(typeOf(op).getRank(), {});
  std::rotate(swapped.begin() + contraction.getGroups(),
              swapped.begin() + lhs.rank() - std::ssize(contraction.getLhsAxes()), swapped.end());
  if (op.getAxes() != ArrayRef(swapped))
    return {};
  return contractLike(contraction, rhs, contraction.getRhsAxes(), lhs, contraction.getLhsAxes());
}

void dropUnusedBatch(BatchOp op) {
  auto isBatched = [](Operation &other) {
    return other.getNumResults() == 1 &&
           llvm::any_of(typeOf(other.getResult(0)).getShape(), followsBatch);
  };
  if (llvm::none_of(*op->getBlock(), isBatched))
    op.erase();
}

struct SimplifyPass : impl::SimplifyPassBase<SimplifyPass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    RewritePatternSet patterns(&getContext());
    patterns.add(rewriteWith<ConstantOp, broadcastSplat>);
    patterns.add(rewriteWith<ReshapeOp, rebroadcastScalar>);
    patterns.add(rewriteWith<PermuteOp, rebroadcastScalar>);
    patterns.add(rewriteWith<SliceOp, rebroadcastScalar>);
    patterns.add(rewriteWith<MapOp, mapBeforeBroadcast>);
    patterns.add(rewriteWith<MapOp, squareByMultiplying>);
    patterns.add(rewriteWith<MapOp, recognizeNormalCdf>);
    patterns.add(joinPaddedTerms);
    patterns.add(rewriteWith<ShiftOp, dropStillShift>);
    patterns.add(rewriteWith<ReduceOp, dropSingleTerms>);
    patterns.add(rewriteWith<ContractOp, multiplyOuterProduct>);
    patterns.add(rewriteWith<ContractOp, contractBeforePermute>);
    patterns.add(rewriteWith<PermuteOp, swapPermutedContract>);
    GreedyRewriteConfig config;
    config.setUseTopDownTraversal().setRegionSimplificationLevel(
        GreedySimplifyRegionLevel::Disabled);
    if (failed(applyPatternsGreedily(module, std::move(patterns), config))) {
      module.emitError("simplification did not settle");
      return signalPassFailure();
    }
    for (Operation &op : *module.getBody())
      if (isa<EntryOp, ObjectiveOp>(op))
        eraseUnusedOps(op.getRegion(0).front());
    module.walk(dropUnusedBatch);
    IRRewriter rewriter(&getContext());
    DominanceInfo dominance(module);
    eliminateCommonSubExpressions(rewriter, dominance, module);
  }
};

} // namespace
} // namespace nnc
