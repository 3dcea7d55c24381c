// exp(-88) is 0 on a device that flushes subnormal results, so log(softmax(x)) would be -inf. Where
// the operand of a logarithm is exp(e) * c, this takes e + log(c) instead, which is right for any
// e.
//
// Runs before gradients are taken, so that they are stable too.

#include "dialects/nn/Expr.h"
#include "passes/graph/Passes.h"

#include <cmath>
#include <numbers>

namespace nnc {
#define GEN_PASS_DEF_STABILIZELOGSPASS
#include "passes/graph/Passes.h.inc"

using namespace nn;
namespace {

using enum MapKind;
using std::numbers::ln2, std::numbers::log2e;

// The most ops between an exponential and its logarithm.
constexpr int kMostOps = 16;
// Below this, softplus is exp.
constexpr double kSoftplusTail = -20;
constexpr double kLargestExponent = 80;

/// exp(exponent) * coefficient
struct Scaled {
  Expr exponent, coefficient;

  static Scaled exponential(Expr e) { return {e, expand(e.scalar(1), e.shape())}; }
  static Scaled plain(Expr c) { return {expand(c.scalar(0), c.shape()), c}; }

  /// The exponent, where it matters.
  Expr height() const {
    return select(coefficient != 0, detach(exponent), exponent.scalar(-INFINITY));
  }
  /// The value over exp(peak). A term that is 0 can lie far above the peak, and must not overflow.
  Expr relativeTo(Expr peak) const {
    Expr above = exponent - peak, isIdle = (coefficient == 0) & (above > kLargestExponent);
    return map(Exp, select(isIdle, above.scalar(kLargestExponent), above)) * coefficient;
  }
};

Expr finiteOrZero(Expr peak) { return select(map(Abs, peak) == INFINITY, peak.scalar(0), peak); }

/// Whether `value` is exp(x - max(x)), whose sum is at least 1.
bool isRelativeToPeak(Value value) {
  Operation *op = value.getDefiningOp();
  if (!isMap(op, Exp) || !isMap(op->getOperand(0).getDefiningOp(), Sub))
    return false;
  op = op->getOperand(0).getDefiningOp();
  do
    op = op->getOperands().back().getDefiningOp();
  while (isa<BroadcastOp, ReshapeOp>(op) || isMap(op, Select));
  auto peak = dyn_cast<ReduceOp>(op);
  return peak && peak.getKind() == ReduceKind::Max;
}

// `grad(y, x)` needs `y` to be computed from that very `x`.
bool isDifferentiatedFor(Value value) {
  return llvm::any_of(value.getUsers(), [&](Operation *user) {
    auto grad = dyn_cast<GradOp>(user);
    return grad && llvm::is_contained(grad.getSources(), value);
  });
}

class Factoring {
public:
  explicit Factoring(ImplicitLocOpBuilder &builder) : builder(builder) {}

  /// Nothing if `value` has no exponential as a factor.
  std::optional<Scaled> of(Value value, int depth = 0) {
    if (auto found = known.find(value); found != known.end())
      return found->second;
    if (depth > kMostOps || !typeOf(value).getElementType().isF32() || isDifferentiatedFor(value))
      return std::nullopt;
    std::optional<Scaled> scaled = factor(value.getDefiningOp(), depth + 1);
    return known[value] = scaled;
  }

private:
  std::optional<Scaled> factor(Operation *op, int depth) {
    if (isMap(op, {Exp, Exp2, Sigmoid, Softplus}))
      return ofExponential(cast<MapOp>(op).getKind(), {builder, op->getOperand(0)});
    if (auto sum = dyn_cast<ReduceOp>(op)) {
      if (sum.getKind() != ReduceKind::Sum || isRelativeToPeak(sum.getInput()))
        return std::nullopt;
      std::optional<Scaled> terms = of(sum.getInput(), depth);
      return terms ? std::optional(ofSum(*terms, sum.getAxes())) : std::nullopt;
    }
    bool onlyMoves = isa<GatherOp, DetachOp>(op) || isMap(op, Select) ||
                     (op->hasTrait<View>() && !isa<ShiftOp>(op));
    if (!onlyMoves && !isMap(op, {Add, Mul, Div}))
      return std::nullopt;
    auto isScaled = [&](Value operand) { return of(operand, depth).has_value(); };
    if (isMap(op, Add) ? !llvm::all_of(op->getOperands(), isScaled)
                       : llvm::none_of(op->getOperands(), isScaled))
      return std::nullopt;

    auto partsOf = [&](Value operand) {
      std::optional<Scaled> scaled = of(operand, depth);
      return scaled ? *scaled : Scaled::plain({builder, operand});
    };
    if (!onlyMoves) {
      Scaled first = partsOf(op->getOperand(0));
      return ofArithmetic(cast<MapOp>(op).getKind(), first, partsOf(op->getOperand(1)));
    }
    auto move = [&](Expr Scaled::*part) {
      auto operands = llvm::map_to_vector(op->getOperands(), [&](Value x) {
        return typeOf(x).getElementType().isF32() ? (partsOf(x).*part).value() : x;
      });
      Operation *copy = builder.clone(*op);
      copy->setOperands(operands);
      return Expr(builder, copy->getResult(0));
    };
    return Scaled{move(&Scaled::exponent), move(&Scaled::coefficient)};
  }

  static Scaled ofExponential(MapKind kind, Expr x) {
    if (kind == Sigmoid)
      return Scaled::exponential(-map(Softplus, -x));
    if (kind != Softplus)
      return Scaled::exponential(kind == Exp ? x : x * ln2);
    Expr isTail = x < kSoftplusTail;
    return {select(isTail, x - kSoftplusTail, x.scalar(0)),
            map(Softplus, select(isTail, x.scalar(kSoftplusTail), x))};
  }

  static Scaled ofArithmetic(MapKind kind, Scaled a, Scaled b) {
    if (kind != Add)
      return {map(kind == Mul ? Add : Sub, {a.exponent, b.exponent}),
              map(kind, {a.coefficient, b.coefficient})};
    Expr peak = finiteOrZero(map(Max, {a.height(), b.height()})), first = a.relativeTo(peak);
    return {peak, first + b.relativeTo(peak)};
  }

  static Scaled ofSum(Scaled terms, ArrayRef<int64_t> axes) {
    Expr peak = finiteOrZero(reduce(ReduceKind::Max, terms.height(), axes)), e = terms.exponent;
    Expr peaks = broadcast(peak, e.shape(), otherAxes(e.rank(), axes));
    return {peak, reduce(ReduceKind::Sum, terms.relativeTo(peaks), axes)};
  }

  ImplicitLocOpBuilder &builder;
  DenseMap<Value, std::optional<Scaled>> known;
};

void stabilize(MapOp op) {
  if (!isMap(op, {Log, Log2}))
    return;
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  std::optional<Scaled> x = Factoring(builder).of(op.getOperand(0));
  if (!x)
    return;
  Expr exponent = op.getKind() == Log ? x->exponent : x->exponent * log2e;
  op.replaceAllUsesWith((exponent + map(op.getKind(), x->coefficient)).value());
  op.erase();
}

struct StabilizeLogsPass : impl::StabilizeLogsPassBase<StabilizeLogsPass> {
  void runOnOperation() override { getOperation().walk(stabilize); }
};

} // namespace
} // namespace nnc
