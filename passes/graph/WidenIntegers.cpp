// Integers wrap, which hashes need. But one that becomes a float, or is compared by order, should
// have its true value: `step ** 2` is not negative. So where an interval does not rule out a wrap,
// the same arithmetic is also done in f32, and that says how often 2^32 was lost.
//
// Needs: no `nn.grad`, and no folding yet, which would wrap constants.

#include "dialects/nn/Expr.h"
#include "dialects/nn/Globals.h"
#include "passes/analysis/Intervals.h"
#include "passes/graph/Passes.h"

namespace nnc {
#define GEN_PASS_DEF_WIDENINTEGERSPASS
#include "passes/graph/Passes.h.inc"

using namespace nn;
namespace {

using enum MapKind;

constexpr StringRef kCounters[] = {"batch", "step", "steps"};
constexpr double kPeriod = 0x1p32;

bool isI32(Value value) { return typeOf(value).getElementType().isInteger(32); }
Expr asFloat(Expr x) { return convert(x, x.builder().getF32Type()); }
Expr asInteger(Expr x) { return convert(x, x.builder().getI32Type()); }
Expr nearestPeriods(Expr x) { return map(Round, x * (1 / kPeriod)) * kPeriod; }

/// An integer of any size.
struct Wide {
  /// Rounded to f32.
  Expr real;
  /// Modulo 2^32.
  Expr low;

  Expr fits() const { return real == asFloat(low); }
  Expr saturated() const { return select(fits(), low, asInteger(real)); }
};

/// Whether `use` is an integer whose true value its op can pass on. An index is not.
bool passesOn(OpOperand &use) {
  Operation *op = use.getOwner();
  if (!isI32(use.get()))
    return false;
  if (isa<GatherOp>(op))
    return use.getOperandNumber() == 0;
  return op->hasTrait<View>() || isa<ReduceOp>(op) ||
         isMap(op, {Neg, Abs, Sign, Relu, Add, Sub, Mul, Min, Max, FloorDiv, Select});
}

class Widening {
public:
  Widening(Block &body, Globals &globals)
      : body(body), builder(body.getParentOp()->getLoc(), body.getParentOp()->getContext()) {
    for (ReadOp read : body.getOps<ReadOp>())
      if (GlobalOp control = globals.lookup(read.getGlobal());
          control.getRole() == Role::Control && llvm::is_contained(kCounters, control.getLabel()))
        intervals.assume(read, {0, INT32_MAX});
  }

  // What nothing needs is left for simplification to remove.
  void run() {
    for (Operation *op : llvm::to_vector(llvm::make_pointer_range(body))) {
      if (op->getNumResults() != 1)
        continue;
      builder.setInsertionPoint(op);
      builder.setLoc(op->getLoc());
      Value result = op->getResult(0);
      bool readsWide = llvm::any_of(op->getOperands(), [&](Value x) { return wides.contains(x); });
      if (readsWide && isMap(op, Cast) && typeOf(result).getElementType().isF32())
        result.replaceAllUsesWith(wideOf(op->getOperand(0)).real.value());
      else if (readsWide && isMap(op, {Lt, Le, Gt, Ge}))
        compare(cast<MapOp>(op));
      else if (isI32(result) && (intervals.mayWrap(result) || passesOnWide(op)))
        wides.try_emplace(result, widen(op));
    }
  }

private:
  bool passesOnWide(Operation *op) const {
    return llvm::any_of(op->getOpOperands(),
                        [&](OpOperand &use) { return passesOn(use) && wides.contains(use.get()); });
  }

  Wide wideOf(Value value) {
    if (auto found = wides.find(value); found != wides.end())
      return found->second;
    Expr x(builder, value);
    return {asFloat(x), x};
  }

  /// `op` again, on one part of each of its integers.
  Expr redo(Operation *op, auto part) {
    SmallVector<Value> operands;
    Type element;
    for (OpOperand &use : op->getOpOperands()) {
      if (!passesOn(use)) {
        operands.push_back(trueConditions.lookup_or(use.get(), use.get()));
        continue;
      }
      Expr operand = std::invoke(part, wideOf(use.get()));
      operands.push_back(operand.value());
      element = operand.element();
    }
    Operation *copy = builder.clone(*op);
    copy->setOperands(operands);
    Value result = copy->getResult(0);
    result.setType(typeOf(result).clone(element));
    return {builder, result};
  }

  Wide widen(Operation *op) {
    Expr real = redo(op, &Wide::real);
    if (op->hasTrait<View>() || isa<GatherOp>(op) || isMap(op, Select))
      return {real, redo(op, &Wide::low)};

    // The low bits of these are exact, and take the rounding out of `real` before it can grow.
    auto reduction = dyn_cast<ReduceOp>(op);
    if (reduction ? reduction.getKind() == ReduceKind::Sum : isMap(op, {Neg, Add, Sub, Mul})) {
      Expr low = redo(op, &Wide::low), wrapped = asFloat(low);
      return {wrapped + nearestPeriods(real - wrapped), low};
    }

    // The others keep their order, so saturated operands do where the result fits.
    Expr exact = redo(op, &Wide::saturated), isExact = asFloat(exact) == real;
    if (isMap(op, FloorDiv)) {
      Wide divisor = wideOf(op->getOperand(1));
      isExact = (wideOf(op->getOperand(0)).fits() & divisor.fits()) | (divisor.real == 0);
    }
    return {select(isExact, asFloat(exact), real),
            select(isExact, exact, asInteger(real - nearestPeriods(real)))};
  }

  // Integers that round to one float are close, so their difference does not wrap.
  void compare(MapOp op) {
    Wide a = wideOf(op.getOperand(0)), b = wideOf(op.getOperand(1));
    Expr holds = select(a.real == b.real, map(op.getKind(), {a.low - b.low, a.low.scalar(0)}),
                        map(op.getKind(), {a.real, b.real}));
    trueConditions[op] = holds.value();
    // `where(h < 0, -h, h)` is `abs(h)`, and wraps as that does.
    auto isCompared = [&](Value x) {
      return wides.contains(x) && llvm::is_contained(op.getInputs(), x);
    };
    op.getResult().replaceUsesWithIf(holds.value(), [&](OpOperand &use) {
      return !isMap(use.getOwner(), Select) ||
             llvm::none_of(use.getOwner()->getOperands(), isCompared);
    });
  }

  Block &body;
  ImplicitLocOpBuilder builder;
  Intervals intervals;
  /// The integers that may differ from their true values.
  DenseMap<Value, Wide> wides;
  DenseMap<Value, Value> trueConditions;
};

struct WidenIntegersPass : impl::WidenIntegersPassBase<WidenIntegersPass> {
  void runOnOperation() override {
    Globals globals(getOperation());
    for (Operation &op : getOperation().getOps())
      if (isa<EntryOp, ObjectiveOp>(op))
        Widening(op.getRegion(0).front(), globals).run();
  }
};

} // namespace
} // namespace nnc
