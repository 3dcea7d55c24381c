// Mixed precision. Matmuls read narrow operands and give f32. An activation or gradient that has a
// narrow copy is read from that copy everywhere, so only half of its bytes stay live.

#include "dialects/Device.h"
#include "dialects/nn/Expr.h"
#include "dialects/nnc/Dialect.h"
#include "passes/analysis/Operands.h"
#include "passes/analysis/Rows.h"
#include "passes/analysis/Softmax.h"
#include "passes/graph/Averages.h"
#include "passes/graph/Batches.h"
#include "passes/graph/Chunks.h"
#include "passes/graph/HiddenNans.h"
#include "passes/graph/Matmuls.h"
#include "passes/graph/Overflows.h"
#include "passes/graph/Passes.h"
#include "passes/graph/Slopes.h"
#include "passes/graph/StoredActivations.h"
#include "passes/plan/GroupLimits.h"

#include "mlir/IR/IRMapping.h"

namespace nnc {
#define GEN_PASS_DEF_NARROWPASS
#include "passes/graph/Passes.h.inc"

using namespace nn;
namespace {

bool isBatched(Value value) { return !isStatic(value); }

bool holdsFloats(Value value) { return isa<FloatType>(typeOf(value).getElementType()); }

/// Whether an operand of positive infinity makes a result that is not finite.
bool keepsInfinity(Operation *op) {
  using enum MapKind;
  auto reduce = dyn_cast<ReduceOp>(op);
  return isView(op) || (reduce && reduce.getKind() != ReduceKind::Min) ||
         (isMap(op, {Add, Sub, Mul, Neg, Abs, Relu, Max, Cast, Narrow}) &&
          isa<FloatType>(typeOf(op->getResult(0)).getElementType()));
}

bool dropsNegativeInfinity(Operation *op) {
  auto reduce = dyn_cast<ReduceOp>(op);
  return isMap(op, {MapKind::Relu, MapKind::Max}) ||
         (reduce && reduce.getKind() == ReduceKind::Max);
}

/// Whether an entry only infers. One that trains finds an overflow by checking its gradients.
bool infers(EntryOp entry, const Globals &globals) {
  return llvm::none_of(entry.getOps<WriteOp>(), [&](WriteOp write) {
    Role role = globals.lookup(write.getGlobal()).getRole();
    return role == Role::Parameter || role == Role::Gradient;
  });
}

/// A view is never stored, so it is its input that gets narrowed. A join becomes a tile, unless
/// windows can copy runs of 16 bytes from its parts.
bool isLookedThrough(Value value) {
  constexpr int64_t kRun = 8;
  Operation *op = value.getDefiningOp();
  if (!isa<ConcatOp>(op))
    return isView(op);
  return hasReader(value, takesWindows) && llvm::all_of(op->getOperands(), [](Value part) {
           return typeOf(part).getShape().back() % kRun == 0;
         });
}

class Narrowing {
public:
  Narrowing(EntryOp entry, Globals &globals, bool narrows) : entry(entry), globals(globals) {
    for (Operation &op : *entry.getBody())
      if (op.getNumResults() == 1)
        values.push_back(op.getResult(0));
    // What one optimizer's turn leaves to the next is a weight like any other.
    DenseSet<Value> updated;
    for (WriteOp write : entry.getOps<WriteOp>())
      if (holdsWeights(globals.lookup(write.getGlobal())))
        updated.insert(write.getValue());
    for (Value value : values)
      if (!updated.contains(value))
        traceForward(value);
    for (WriteOp write : entry.getOps<WriteOp>())
      if (llvm::is_contained({Role::Output, Role::State},
                             globals.lookup(write.getGlobal()).getRole()))
        exact.insert(write.getValue());
    bool givesRows = llvm::any_of(exact, isBatched) || infers(entry, globals);
    // A batch norm takes away a mean of any size, and what is left needs f32's last digits.
    for (ReduceOp sum : entry.getOps<ReduceOp>())
      if (sum.getPivot() && (unrounded.contains(sum.getInput()) || hasBias(sum.getInput())))
        exact.insert(sum.getInput());
    for (Value value : llvm::reverse(values)) {
      if (isOperandView(value))
        operandViews.insert(value.getDefiningOp());
      else if (narrows)
        unshareView(value);
      traceBackward(value);
      if (!givesRows && areManyLogits(value))
        exact.erase(value);
    }
  }

  // A unit for f16 takes operands that are scaled tile by tile. Attention computes its scores in
  // several tilings, which must agree, so it keeps off such a unit.
  void cutToTf32() {
    const MatrixUnit *unit = Device::of(entry).subgroupUnitFor(Builder(entry).getF32Type(), true);
    bool scales = unit && unit->operand == NumberFormat::F16;
    for (Operation *matmul : matmuls)
      cast<ContractOp>(matmul).setTf32(!scales || cast<ContractOp>(matmul).getGroups() == 0);
  }

  // A matrix unit gives f32's accuracy in three products, which pays where there is much to do. All
  // of an entry's matmuls then use it, so that they agree on a layout.
  void splitLargeProducts() {
    constexpr int64_t kLeastMultiplyAdds = 1 << 18;
    Device device = Device::of(entry);
    const MatrixUnit *unit = device.subgroupUnitFor(Builder(entry).getF32Type(), true);
    int64_t batch = tunedBatchOf(entry->getParentOfType<ModuleOp>());
    auto isLarge = [&](Operation *op) {
      auto matmul = cast<ContractOp>(op);
      int64_t depth = staticSize(picked(shapeOf(matmul.getLhs()), matmul.getLhsAxes()));
      return isBatched(matmul) && double(Rows::of(shapeOf(matmul)).at(batch)) * double(depth) >=
                                      double(kLeastMultiplyAdds * device.multiprocessors);
    };
    // tf32 has half the rate of f16. On a consumer's card, that is no more than the threads have.
    bool isFaster = device.matrixMultiplyAdds / 2 > 3 * device.lanes;
    if (!unit || unit->operand != NumberFormat::TF32 || !isFaster ||
        llvm::none_of(matmuls, isLarge))
      return;
    for (Operation *matmul : matmuls) {
      cast<ContractOp>(matmul).setTf32(true);
      cast<ContractOp>(matmul).setSplit(true);
    }
  }

  // An operand that overflowed leaves infinities in a row of the matmul. Later matmuls pass those
  // on, but a sigmoid would make a plausible number of one. So before that, it becomes a NaN. A
  // relu hides the row only if all of it is negative, and against that one NaN is enough.
  void exposeOverflows() {
    DenseSet<Value> squashed = reaching(std::not_fn(keepsInfinity));
    DenseSet<Value> clipped = reaching(dropsNegativeInfinity);
    DenseSet<Value> sliced = reaching(llvm::IsaPred<SliceOp>);
    for (Value value : values) {
      auto matmul = value.getDefiningOp<ContractOp>();
      // An overflow in a depthwise convolution stays in its own channel.
      if (isDepthwise(value))
        expose(value);
      // The scores of attention meet their own maximum, which has the same effect.
      if (!matmuls.contains(matmul) || !(squashed.contains(value) || clipped.contains(value)) ||
          (matmul.getGroups() != 0 && losesItsMaximum(value)))
        continue;
      if (!squashed.contains(value) && !sliced.contains(value) && matmul.getGroups() == 0 &&
          isBatched(value) && isBatched(matmul.getLhs()) != isBatched(matmul.getRhs())) {
        matmul.setShowsOverflow(true);
      } else {
        expose(value);
      }
    }
  }

  // A comparison swallows even a NaN. If no output shows that, the matmuls before it are watched.
  // What lies between stays wide, so that it cannot overflow unwatched.
  void watchHiddenOverflows() {
    DenseSet<Value> hidden = findHiddenNans(entry, matmuls, globals);
    auto watched = llvm::filter_to_vector(values, [&](Value value) {
      return hidden.contains(value) && matmuls.contains(value.getDefiningOp());
    });
    if (watched.empty())
      return;
    exact.insert_range(hidden);
    reportOverflows(entry, watched, globals);
  }

  // Moments about 0 cancel, but by less than rounding to a narrow type has cost already. So a batch
  // norm of a narrow value needs one pass over it.
  void dropPivots() {
    bool dropped = false;
    for (ReduceOp sum : llvm::to_vector(entry.getOps<ReduceOp>())) {
      if (!sum.getPivot() || !sum->hasOneUse() ||
          !isMap(*sum->user_begin(), {MapKind::Div, MapKind::Mul}) ||
          !mayBeReplaced(sum.getInput()))
        continue;
      ImplicitLocOpBuilder builder(sum.getLoc(), sum);
      Value mean = sum->user_begin()->getResult(0);
      for (Operation *repeated :
           llvm::make_filter_range(mean.getUsers(), llvm::IsaPred<BroadcastOp>))
        for (Operation *user : repeated->getUsers())
          if (isMap(user, MapKind::Sub) && user->getOperand(0) == sum.getInput())
            user->replaceAllUsesWith(ValueRange(sum.getInput()));
      mean.replaceAllUsesWith(expand(Expr(builder, mean).scalar(0), shapeOf(mean)).value());
      dropped = true;
    }
    if (dropped)
      eraseDeadOps();
  }

  void keepSlopes(Type element) {
    bool kept = false;
    for (Value value : values)
      if (auto matmul = value.getDefiningOp<ContractOp>();
          matmuls.contains(matmul) && matmul.getGroups() == 0 && isBatched(value))
        kept |= keepSlope(preActivationOf(matmul), element);
    if (kept)
      eraseDeadOps();
  }

  // Attention divides a product by its softmax's total. The gradient of that total reads the
  // product, which can be had from the quotient, and so need not be stored beside it.
  void keepQuotients() {
    for (Value value : values) {
      Operation *quotient = value.getDefiningOp();
      Value total = totalDividing(quotient);
      if (!total || !matmuls.contains(quotient->getOperand(0).getDefiningOp()))
        continue;
      Value product = quotient->getOperand(0);
      for (OpOperand &use : llvm::make_early_inc_range(product.getUses())) {
        if (!isMap(use.getOwner(), MapKind::Mul) || !quotient->isBeforeInBlock(use.getOwner()))
          continue;
        ImplicitLocOpBuilder builder(use.getOwner()->getLoc(), use.getOwner());
        Operation *repeated = builder.clone(*quotient->getOperand(1).getDefiningOp());
        repeated->setOperand(0, total);
        use.set((Expr(builder, value) * Expr(builder, repeated->getResult(0))).value());
      }
    }
  }

  // What a narrow matmul gives is off by far more than a short formula is.
  void roughenFunctions() {
    using enum MapKind;
    bool hasSines = Device::of(entry).sineInstructions;
    for (MapOp op : entry.getOps<MapOp>()) {
      Value x = op.getOperand(0);
      if (!isBatched(x) || depth.lookup(x) == 0 || unrounded.contains(x))
        continue;
      if (op.getKind() == NormalCdf)
        op.setKind(RoughNormalCdf);
      else if (hasSines && isMap(op, {Sin, Cos}))
        op.setKind(op.getKind() == Sin ? RoughSin : RoughCos);
    }
  }

  // Under f16, inference narrows no input of a norm, which may well be larger than any operand.
  void narrowTo(Type element) {
    roughenFunctions();
    DenseSet<Value> kept;
    int64_t widest = element.isF16() && infers(entry, globals)
                         ? INT64_MAX
                         : fusion::widestRow(Device::of(entry));
    for (Value value : values)
      if (isReadByPoolOrDepthwise(value) ||
          (totalDividing(value.getDefiningOp()) && readAgain.contains(value)) ||
          (meetsItsBatchSum(value) && !unrounded.contains(value)))
        kept.insert(value);
    for (Operation *matmul : matmuls)
      if (Value sum = preActivationOf(matmul); isBatched(sum) &&
                                               (readAgain.contains(sum) || isScattered(sum) ||
                                                isPooled(sum) || isSummedInWideRows(sum, widest)) &&
                                               cast<ContractOp>(matmul).getGroups() == 0)
        kept.insert(sum);
    // Such as the gradient of a U-Net's skip, which outlives the rest of its tensor.
    for (SliceOp part : entry.getOps<SliceOp>())
      if (kept.contains(part.getInput()) && readAgain.contains(part))
        kept.insert(part);
    for (Operation *view : operandViews)
      view->getResult(0).setType(typeOf(view->getResult(0)).clone(element));
    for (Value value : values)
      if (!operandViews.contains(value.getDefiningOp()) &&
          (feedsMatmul(value) || (kept.contains(value) && typeOf(value).getElementType().isF32() &&
                                  mayBeReplaced(value))))
        narrow(value, element);
    for (Value value : values)
      if (auto gather = value.getDefiningOp<GatherOp>(); gather && readsLargeTable(gather))
        narrowTable(gather, element);
  }

private:
  void eraseDeadOps() {
    for (Operation &op : llvm::make_early_inc_range(llvm::reverse(*entry.getBody())))
      if (isOpTriviallyDead(&op))
        op.erase();
  }

  static void expose(Value value) {
    ImplicitLocOpBuilder builder(value.getLoc(), value.getDefiningOp()->getNextNode());
    Expr sum(builder, value), zero = sum * 0, exposed = sum + zero;
    llvm::SmallPtrSet<Operation *, 2> added{zero.value().getDefiningOp(),
                                            exposed.value().getDefiningOp()};
    value.replaceAllUsesExcept(exposed.value(), added);
  }

  /// The values that get to such an op through no matmul.
  DenseSet<Value> reaching(function_ref<bool(Operation *)> isGoal) const {
    DenseSet<Value> found;
    for (Value value : llvm::reverse(values))
      if (llvm::any_of(value.getUsers(), [&](Operation *user) {
            return !matmuls.contains(user) &&
                   (isGoal(user) || llvm::any_of(user->getResults(), [&](Value result) {
                      return found.contains(result);
                    }));
          }))
        found.insert(value);
    return found;
  }

  void traceForward(Value value) {
    Operation *op = value.getDefiningOp();
    int deepest = 0;
    for (Value operand : op->getOperands()) {
      deepest = std::max(deepest, depth.lookup(operand));
      if (!isBatched(value) && (isBatched(operand) || batchSums.contains(operand)))
        batchSums.insert(value);
    }
    if (auto contract = dyn_cast<ContractOp>(op); contract && canNarrow(contract)) {
      matmuls.insert(op);
      ++deepest;
    }
    depth[value] = deepest;
    if (isBatched(value) && !matmuls.contains(op) && !isDepthwise(value) &&
        (isa<ReadOp, ReadRowsOp, GatherOp, PreviousOp>(op) ||
         llvm::any_of(op->getOperands(), [&](Value part) { return unrounded.contains(part); })))
      unrounded.insert(value);
  }

  // A sum over the batch would outgrow f16, so a matmul that reads one stays in f32.
  bool canNarrow(ContractOp op) const {
    return isMatmul(op) && !op.getLhsAxes().empty() && !attr::Exact::of(op) &&
           llvm::all_of(op.getOperands(), [&](Value operand) {
             return typeOf(operand).getElementType().isF32() && !batchSums.contains(operand);
           });
  }

  bool readsNarrow(Operation *op) const {
    return matmuls.contains(op) || operandViews.contains(op);
  }

  bool isOperandView(Value value) const {
    return isLookedThrough(value) && !value.use_empty() && holdsFloats(value) &&
           llvm::all_of(value.getUsers(), [&](Operation *user) { return readsNarrow(user); });
  }

  // Were a view narrowed, its other readers would disagree with those of its input: a maximum would
  // no longer equal any element. So matmuls get a view of their own. A sum, as for a bias, may
  // share theirs, which is then stored in the order that they read.
  void unshareView(Value value) {
    auto isNarrow = [&](OpOperand &use) { return readsNarrow(use.getOwner()); };
    auto mayShare = [&](OpOperand &use) {
      auto reduce = dyn_cast<ReduceOp>(use.getOwner());
      return isNarrow(use) || (reduce && reduce.getKind() == ReduceKind::Sum);
    };
    if (!isLookedThrough(value) || !holdsFloats(value) ||
        llvm::none_of(value.getUses(), isNarrow) || llvm::all_of(value.getUses(), mayShare))
      return;
    Operation *own = OpBuilder(value.getDefiningOp()).clone(*value.getDefiningOp());
    value.replaceUsesWithIf(own->getResult(0), isNarrow);
    operandViews.insert(own);
  }

  void traceBackward(Value value) {
    for (Operation *user : value.getUsers()) {
      if (user->getNumResults() != 1 || readsNarrow(user) || attr::Slope::of(user))
        continue;
      Value result = user->getResult(0);
      if (exact.contains(result))
        exact.insert(value);
      if (isBatched(result) && (depth.lookup(result) > depth.lookup(value) ||
                                (readAgain.contains(result) && !feedsMatmul(result))))
        readAgain.insert(value);
    }
  }

  // The scores of a large vocabulary are a step's largest tensor, and are read three times. Only a
  // layer's own result counts, as a mask that is added to it may lie beyond f16.
  bool areManyLogits(Value value) const {
    constexpr int64_t kMany = 1 << 22;
    Operation *op = value.getDefiningOp();
    if (isMap(op, MapKind::Add))
      if (auto bias = op->getOperand(1).getDefiningOp<BroadcastOp>();
          bias && bias.getInput().getDefiningOp<ReadOp>())
        op = op->getOperand(0).getDefiningOp();
    return matmuls.contains(op) && isBatched(value) &&
           shapeOf(value).back() > fusion::widestRow(Device::of(entry)) &&
           Rows::of(shapeOf(value)).at(tunedBatchOf(entry->getParentOfType<ModuleOp>())) >= kMany &&
           losesItsMaximum(value);
  }

  bool feedsMatmul(Value value) const {
    return holdsFloats(value) &&
           llvm::any_of(value.getUsers(), [&](Operation *user) { return readsNarrow(user); });
  }

  // A table that outgrows the first cache, and is read more often than it is written.
  bool readsLargeTable(GatherOp op) const {
    constexpr int64_t kLeastElements = 1 << 14;
    RankedTensorType table = typeOf(op.getTable());
    auto read = op.getTable().getDefiningOp<ReadOp>();
    if (!read || !holdsWeights(globals.lookup(read.getGlobal())) ||
        !table.getElementType().isF32() || !isBatched(op) || exact.contains(op))
      return false;
    int64_t elements = Rows::of(shapeOf(op)).at(tunedBatchOf(op->getParentOfType<ModuleOp>()));
    return table.getNumElements() >= kLeastElements && 2 * elements >= table.getNumElements();
  }

  static void narrowTable(GatherOp op, Type element) {
    ImplicitLocOpBuilder builder(op.getLoc(), op);
    Expr table = convert({builder, op.getTable()}, element, MapKind::Narrow);
    Expr rows = gather(table, {builder, op.getIndices()}, int64_t(op.getGroups()));
    op.replaceAllUsesWith(convert(rows, builder.getF32Type()).value());
    op.erase();
  }

  // A matmul with all that is added to it, such as a bias.
  static Value preActivationOf(Operation *matmul) {
    Value sum = matmul->getResult(0);
    while (sum.hasOneUse() && isMap(*sum.user_begin(), MapKind::Add))
      sum = sum.user_begin()->getResult(0);
    return sum;
  }

  /// Such a value equals its narrow copy, from which a residual can then be read.
  static bool isLargestOfNarrow(Value value) {
    auto largest = value.getDefiningOp<ReduceOp>();
    if (!largest || largest.getKind() != ReduceKind::Max)
      return false;
    Operation *op = largest.getInput().getDefiningOp();
    while (isa<BroadcastOp, ReshapeOp, PermuteOp>(op) ||
           (isa<ShiftOp>(op) && cast<ShiftOp>(op).getFill().isInfinity()))
      op = op->getOperand(0).getDefiningOp();
    return isMap(op, MapKind::Cast) && isNarrowing(op->getOperand(0).getDefiningOp());
  }

  // The uses other than matmuls all switch to the narrow copy, or none does, since they may be
  // compared with each other. A maximum is never narrowed for that reason: its gradient looks for
  // the elements that equal it.
  bool mayBeReplaced(Value value) const {
    return depth.lookup(value) > 0 && typeOf(value).getRank() > 0 && !exact.contains(value) &&
           (!value.getDefiningOp<ReduceOp>() || isDepthwise(value));
  }

  /// Whether a repeated value has been added to `value` since the last matmul.
  bool hasBias(Value value) const {
    bool found = false;
    walkOperands(value, [&](Value part) {
      Operation *op = part.getDefiningOp();
      found |= isMap(op, {MapKind::Add, MapKind::Sub}) &&
               llvm::any_of(op->getOperands(),
                            [](Value term) { return term.getDefiningOp<BroadcastOp>(); });
      return !found && isBatched(part) && !matmuls.contains(op) && !isDepthwise(part);
    });
    return found;
  }

  static bool isDepthwise(Value value) {
    auto sum = value.getDefiningOp<ReduceOp>();
    return sum && sumsWeighedWindows(sum);
  }

  // The parts of a join that are views, such as transposed heads of attention, are stored one by
  // one, so each is narrowed by itself.
  static bool joinsViews(Operation *op) {
    return isa<ConcatOp>(op) && llvm::all_of(op->getOperands(), [](Value part) {
             return isa<ReshapeOp, PermuteOp>(part.getDefiningOp());
           });
  }

  // The same goes for the heads themselves, where a bias's gradient shares their view.
  static bool joinsHeads(Operation *op) {
    Operation *source = op;
    while (isa<ReshapeOp, PermuteOp>(source) && source->getOperand(0).hasOneUse())
      source = source->getOperand(0).getDefiningOp();
    return source != op && isBatchedMatmul(source);
  }

  static Expr copyOf(Expr value, Type element, bool isPart = false) {
    Operation *op = value.value().getDefiningOp();
    ImplicitLocOpBuilder &builder = value.builder();
    if (isMap(op, MapKind::Cast) && typeOf(op->getOperand(0)).getElementType() == element)
      return {builder, op->getOperand(0)};
    if (isPart ? !isa<ReshapeOp, PermuteOp>(op) : !joinsViews(op) && !joinsHeads(op))
      return convert(value, element, MapKind::Narrow);
    IRMapping parts;
    for (Value part : op->getOperands())
      parts.map(part, copyOf({builder, part}, element, true).value());
    Value view = builder.clone(*op, parts)->getResult(0);
    view.setType(typeOf(view).clone(element));
    return {builder, view};
  }

  void narrow(Value value, Type element) {
    SmallVector<OpOperand *> uses(llvm::make_pointer_range(value.getUses()));
    ImplicitLocOpBuilder builder(value.getLoc(), value.getContext());
    builder.setInsertionPointAfterValue(value);
    Expr copy = copyOf({builder, value}, element);
    DenseMap<Operation *, Value> widened;
    for (OpOperand *use : uses) {
      Operation *user = use->getOwner();
      if (readsNarrow(user)) {
        use->set(copy.value());
      } else if ((mayBeReplaced(value) || (isLargestOfNarrow(value) && isa<MapOp>(user))) &&
                 !isa<WriteOp, CarryOp, AllFiniteOp>(user)) {
        builder.setInsertionPoint(user);
        Value &wide = widened[user];
        if (!wide)
          wide = convert(copy, builder.getF32Type()).value();
        use->set(wide);
      }
    }
  }

  EntryOp entry;
  Globals &globals;
  SmallVector<Value> values;
  DenseSet<Operation *> matmuls;
  /// The views that only matmuls read.
  DenseSet<Operation *> operandViews;
  /// The most matmuls on a path to each value.
  DenseMap<Value, int> depth;
  DenseSet<Value> batchSums;
  /// What reaches an output, such as the loss, through no matmul.
  DenseSet<Value> exact;
  /// What is still needed after a later matmul, as the backward pass needs the input of a norm.
  DenseSet<Value> readAgain;
  /// What carries an input past every matmul, and so may need all of f32's digits.
  DenseSet<Value> unrounded;
};

struct NarrowPass : impl::NarrowPassBase<NarrowPass> {
  using Base::Base;

  void runOnOperation() override {
    ModuleOp module = getOperation();
    StringRef name = precision.getValue();
    if (!llvm::is_contained({"f32", "tf32", "f16", "bf16"}, name)) {
      emitError(module.getLoc(), "the precision is f32, tf32, f16 or bf16, not '") << name << "'";
      return signalPassFailure();
    }
    Builder types(module);
    Type narrow = name == "f16"    ? types.getF16Type()
                  : name == "bf16" ? types.getBF16Type()
                                   : nullptr;
    Globals globals(module);
    for (EntryOp entry : module.getOps<EntryOp>()) {
      if (name == "f16" && infers(entry, globals))
        Narrowing(entry, globals, false).exposeOverflows();
      if (narrow) {
        Narrowing(entry, globals, false).dropPivots();
        Narrowing(entry, globals, false).keepSlopes(narrow);
        Narrowing(entry, globals, false).keepQuotients();
      }
      Narrowing narrowing(entry, globals, bool(narrow));
      if (name == "f16" && (takesChunks(entry) || entry.getLabel() == "forward"))
        narrowing.watchHiddenOverflows();
      if (name == "f32")
        narrowing.splitLargeProducts();
      else if (name == "tf32")
        narrowing.cutToTf32();
      else
        narrowing.narrowTo(narrow);
    }
  }
};

} // namespace
} // namespace nnc
