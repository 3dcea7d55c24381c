// Rewrites reductions and contractions into the few forms that a plan can hold; Passes.td lists
// them. Only views are added, and those cost nothing.

#include "dialects/Device.h"
#include "dialects/nn/Evaluate.h"
#include "dialects/nn/Expr.h"
#include "passes/analysis/Operands.h"
#include "passes/graph/Batches.h"
#include "passes/graph/FloatBits.h"
#include "passes/prepare/Passes.h"
#include "passes/thread/ScalarCode.h"

namespace nnc {
#define GEN_PASS_DEF_NORMALIZESUMSPASS
#include "passes/prepare/Passes.h.inc"

namespace {
using nn::axisRange;
using nn::Expr;
using nn::inverted;
using nn::otherAxes;
using nn::picked;
using nn::Shape;

Shape joined(ArrayRef<int64_t> first, ArrayRef<int64_t> second) {
  return llvm::to_vector(llvm::concat<const int64_t>(first, second));
}

/// The order that moves the batch, if `shape` has one, to the front.
Shape batchFirst(ArrayRef<int64_t> shape) {
  Shape order = axisRange(0, std::ssize(shape));
  std::ranges::stable_partition(order, [&](int64_t axis) { return nn::isDynamic(shape[axis]); });
  return order;
}

/// A short reduction over inner axes, as in pooling, unrolled into maps so that it fuses anywhere.
Expr unrolledReduce(nn::ReduceKind kind, Expr x, ArrayRef<int64_t> axes) {
  for (int64_t axis : llvm::reverse(axes)) {
    Expr total = slice(x, axis, 0, 1);
    for (int64_t term : llvm::seq<int64_t>(1, x.shape()[axis]))
      total = map(combinerOf(kind), {total, slice(x, axis, term, 1)});
    x = total;
  }
  return reshape(x, picked(x.shape(), otherAxes(x.rank(), axes)));
}

/// The terms of each part of a long reduction whose few results would leave the device idle, as
/// those of a global pool do; 0 for any other.
int64_t partLengthFor(Expr x, ArrayRef<int64_t> axes) {
  constexpr int64_t kLongLoop = 64, kElementsPerMultiprocessor = 1024;
  auto module = x.builder().getBlock()->getParentOp()->getParentOfType<ModuleOp>();
  Device device = Device::of(module);
  // The threads of a workgroup share a reduction along the last axis.
  int64_t together = axes.back() + 1 == x.rank() ? kElementsPerMultiprocessor / 2 : 1;
  int64_t terms = staticSize(picked(x.shape(), axes));
  int64_t results = Rows::of(x.shape()).at(tunedBatchOf(module)) / terms;
  if (device.isSingleThreaded() || !isRun(axes, axes.front()) || axes.front() == 0 ||
      terms < kLongLoop * together ||
      results * together >= kElementsPerMultiprocessor * device.multiprocessors)
    return 0;
  return together * int64_t(std::bit_ceil(uint64_t(std::sqrt(terms / together))));
}

Expr reduceInParts(nn::ReduceKind kind, Expr x, ArrayRef<int64_t> axes, int64_t length) {
  int64_t first = axes.front(), terms = staticSize(picked(x.shape(), axes));
  auto replacing = [&](ArrayRef<int64_t> sizes) {
    return joined(joined(x.shape().take_front(first), sizes),
                  x.shape().drop_front(axes.back() + 1));
  };
  double fill = nn::numberOf(identityOf(kind, x.element()));
  Expr padded = pad(reshape(x, replacing(terms)), first, 0, roundUp(terms, length) - terms, fill);
  Expr parts = reshape(padded, replacing({ceilDiv(terms, length), length}));
  return reduce(kind, reduce(kind, parts, first + 1), first);
}

Expr reduceWithinRows(nn::ReduceKind kind, Expr x, ArrayRef<int64_t> axes, bool mayUnroll) {
  constexpr int64_t kFewTerms = 9;
  if (axes.empty())
    return x;
  if (mayUnroll && axes.back() + 1 != x.rank() && staticSize(picked(x.shape(), axes)) <= kFewTerms)
    return unrolledReduce(kind, x, axes);
  int64_t length = partLengthFor(x, axes);
  return length ? reduceInParts(kind, x, axes, length) : reduce(kind, x, axes);
}

Expr normalReduce(nn::ReduceKind kind, Expr x, ArrayRef<int64_t> axes, bool mayUnroll = true) {
  Shape keptShape = picked(x.shape(), otherAxes(x.rank(), axes));
  Shape order = batchFirst(x.shape());
  Shape moved = picked(inverted(order), axes);
  llvm::sort(moved);

  size_t leading = 0;
  while (leading < moved.size() && moved[leading] == int64_t(leading))
    ++leading;
  x = reduceWithinRows(kind, permute(x, order), ArrayRef(moved).drop_front(leading), mayUnroll);
  x = reduce(kind, x, ArrayRef(moved).take_front(leading));
  return permute(x, inverted(batchFirst(keptShape)));
}

/// A contraction that is no plain matmul, as a sum of products of elements.
Expr multiplyAndReduce(nn::ContractOp op, Expr lhs, Expr rhs) {
  auto groups = int64_t(op.getGroups());
  Shape shape = joined(shapeOf(op), picked(lhs.shape(), op.getLhsAxes()));
  Shape summed = axisRange(nn::typeOf(op).getRank(), std::ssize(op.getLhsAxes()));
  int64_t nextFree = groups;
  auto toAllAxes = [&](Expr x, ArrayRef<int64_t> axes) {
    Shape free = otherAxes(x.rank(), axes, groups);
    x = permute(convert(x, nn::typeOf(op).getElementType()),
                joined(joined(axisRange(0, groups), free), axes));
    Shape places =
        joined(joined(axisRange(0, groups), axisRange(nextFree, std::ssize(free))), summed);
    nextFree += std::ssize(free);
    return broadcast(x, shape, places);
  };
  Expr left = toAllAxes(lhs, op.getLhsAxes());
  return normalReduce(nn::ReduceKind::Sum, left * toAllAxes(rhs, op.getRhsAxes()), summed);
}

Expr contractLike(nn::ContractOp model, Expr lhs, ArrayRef<int64_t> lhsAxes, Expr rhs,
                  ArrayRef<int64_t> rhsAxes) {
  Expr result = contract(lhs, lhsAxes, rhs, rhsAxes);
  auto op = result.value().getDefiningOp<nn::ContractOp>();
  op.setTf32(model.getTf32());
  op.setSplit(model.getSplit());
  op.setShowsOverflow(model.getShowsOverflow());
  return result;
}

Expr layerMatmul(nn::ContractOp op, Expr rows, ArrayRef<int64_t> rowAxes, Expr matrix,
                 ArrayRef<int64_t> matrixAxes) {
  Shape free = otherAxes(rows.rank(), rowAxes);
  Shape order = batchFirst(picked(rows.shape(), free));
  rows = permute(rows, joined(picked(free, order), rowAxes));
  Expr result =
      contractLike(op, rows, axisRange(std::ssize(free), std::ssize(rowAxes)), matrix, matrixAxes);
  Shape columns = axisRange(std::ssize(free), result.rank() - std::ssize(free));
  return permute(result, joined(inverted(order), columns));
}

/// Whether a contraction is a matmul for each group, of enough work to be worth a tile.
bool hasLargeGroups(nn::ContractOp op) {
  constexpr int64_t kLeastWork = 512;
  ArrayRef<int64_t> lhs = shapeOf(op.getLhs()), result = shapeOf(op);
  if (op.getGroups() == 0 || op.getLhsAxes().empty() || hasBatch(lhs.drop_front()) ||
      hasBatch(result.drop_front()))
    return false;
  return staticSize(result.drop_front(op.getGroups())) * staticSize(picked(lhs, op.getLhsAxes())) >=
         kLeastWork;
}

Expr normalContract(nn::ContractOp op, ImplicitLocOpBuilder &builder) {
  Expr lhs(builder, op.getLhs()), rhs(builder, op.getRhs());
  ArrayRef<int64_t> lhsAxes = op.getLhsAxes(), rhsAxes = op.getRhsAxes();
  if (hasLargeGroups(op))
    return {};
  if (op.getGroups() != 0 || lhsAxes.empty())
    return multiplyAndReduce(op, lhs, rhs);

  Shape summedShape = picked(lhs.shape(), lhsAxes);
  if (hasBatch(summedShape) || isAccumulation(op)) {
    auto sumsFirst = [&](Expr x, ArrayRef<int64_t> axes) {
      return permute(x, joined(picked(axes, batchFirst(summedShape)), otherAxes(x.rank(), axes)));
    };
    Shape leading = axisRange(0, std::ssize(lhsAxes));
    return contractLike(op, sumsFirst(lhs, lhsAxes), leading, sumsFirst(rhs, rhsAxes), leading);
  }
  if (!hasBatch(rhs.shape()))
    return layerMatmul(op, lhs, lhsAxes, rhs, rhsAxes);

  Expr swapped = layerMatmul(op, rhs, rhsAxes, lhs, lhsAxes);
  int64_t rhsFree = rhs.rank() - std::ssize(rhsAxes);
  return permute(swapped,
                 joined(axisRange(rhsFree, swapped.rank() - rhsFree), axisRange(0, rhsFree)));
}

/// The sum over rows as a contraction with ones, if a contraction over those rows reads its input.
/// Not under tf32, where the contraction would round terms that the sum must keep whole.
Expr sumAsContraction(nn::ReduceOp op, ImplicitLocOpBuilder &builder) {
  if (op.getKind() != nn::ReduceKind::Sum || !isAccumulation(op))
    return {};
  SmallVector<Value> copies{op.getInput()};
  if (auto widened = op.getInput().getDefiningOp<nn::MapOp>();
      widened && widened.getKind() == nn::MapKind::Cast)
    copies.push_back(widened.getOperand(0));
  for (Value copy : copies) {
    for (Operation *user : copy.getUsers()) {
      auto model = dyn_cast<nn::ContractOp>(user);
      if (!model || (model.getTf32() && !model.getSplit()) || !isAccumulation(model) ||
          model.getLhsAxes() != op.getAxes())
        continue;
      Expr x(builder, copy);
      Expr ones = expand(x.scalar(1), x.shape().take_front(op.getAxes().size()));
      return contractLike(model, x, op.getAxes(), ones, op.getAxes());
    }
  }
  return {};
}

// Any other tensor is judged by its sum, which is finite only if all its terms are.
Expr normalAllFinite(nn::AllFiniteOp op, ImplicitLocOpBuilder &builder) {
  Expr finite = nn::scalar(builder, builder.getI1Type(), 1);
  SmallVector<Value> sums;
  for (Value input : op.getInputs()) {
    Expr x(builder, input);
    if (isAccumulation(input.getDefiningOp()))
      sums.push_back(input);
    else if (x.rank() == 0)
      finite = finite & isFinite(x);
    else
      sums.push_back(normalReduce(nn::ReduceKind::Sum, x, axisRange(0, x.rank())).value());
  }
  return sums.empty()
             ? finite
             : finite & Expr(builder, nn::AllFiniteOp::create(builder, op.getType(), sums));
}

/// A tree of small joins, so that a kernel with few bindings can make a part at a time.
Expr normalConcat(nn::ConcatOp op, ImplicitLocOpBuilder &builder) {
  constexpr size_t kMostParts = 3;
  auto parts = llvm::map_to_vector(op.getInputs(), [&](Value v) { return Expr(builder, v); });
  while (parts.size() > 1) {
    SmallVector<Expr> joins;
    for (size_t first = 0; first < parts.size(); first += kMostParts)
      joins.push_back(
          concat(ArrayRef(parts).drop_front(first).take_front(kMostParts), int64_t(op.getAxis())));
    parts = std::move(joins);
  }
  return parts.front();
}

/// A permutation that moves only axes of one element keeps the order, and so ends no group.
Expr normalPermute(nn::PermuteOp op, ImplicitLocOpBuilder &builder) {
  auto isLong = [&](int64_t axis) { return shapeOf(op.getInput())[axis] != 1; };
  bool moves = !llvm::is_sorted(llvm::filter_to_vector(op.getAxes(), isLong));
  return moves ? Expr() : nn::reshape({builder, op.getInput()}, shapeOf(op));
}

/// Replaces each `Op` for which `rewrite` gives a value.
template <typename Op>
void replaceEach(nn::EntryOp entry, auto rewrite) {
  for (Op op : llvm::make_early_inc_range(entry.getOps<Op>())) {
    ImplicitLocOpBuilder builder(op.getLoc(), op);
    if (Expr replacement = rewrite(op, builder)) {
      op.getResult().replaceAllUsesWith(replacement.value());
      op.erase();
    }
  }
}

struct NormalizeSumsPass : impl::NormalizeSumsPassBase<NormalizeSumsPass> {
  void runOnOperation() override {
    nn::EntryOp entry = getOperation();
    replaceEach<nn::ContractOp>(entry, normalContract);
    replaceEach<nn::ReduceOp>(entry, [](nn::ReduceOp op, ImplicitLocOpBuilder &builder) {
      // A depthwise convolution is too costly for each of its readers to compute.
      // Only a loop can skip the terms that a stride leaves out.
      bool isSpaced =
          llvm::all_of(op.getAxes(), [&](int64_t axis) { return bool(spacingOf(op, axis)); });
      return normalReduce(op.getKind(), {builder, op.getInput()}, op.getAxes(),
                          !sumsWeighedWindows(op) && !isSpaced);
    });
    if (!Device::of(entry).isSingleThreaded())
      replaceEach<nn::ReduceOp>(entry, sumAsContraction);
    replaceEach<nn::AllFiniteOp>(entry, normalAllFinite);
    replaceEach<nn::ConcatOp>(entry, normalConcat);
    replaceEach<nn::PermuteOp>(entry, normalPermute);
  }
};

} // namespace
} // namespace nnc
