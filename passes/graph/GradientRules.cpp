// Values at kinks and ties are PyTorch's. A rule reads its op's result where that will do, since
// the next layer keeps the result anyway.

#include "passes/graph/GradientRules.h"

#include "llvm/ADT/TypeSwitch.h"

#include <numbers>

namespace nnc {
using namespace nn;
namespace {

using enum MapKind;
using std::numbers::inv_sqrtpi, std::numbers::ln2, std::numbers::pi, std::numbers::sqrt2;

Expr onlyWhere(Expr condition, Expr x) { return select(condition, x, x.scalar(0)); }
Expr zeroWhere(Expr condition, Expr x) { return select(condition, x.scalar(0), x); }

// clang-format off
FailureOr<Expr> unaryGradient(MapKind kind, Expr x, Expr y, Expr dy) {
  switch (kind) {
  case Neg: return -dy;
  case Abs: return dy * map(Sign, x);
  case Relu: return onlyWhere(y > 0, dy);
  case Sign: case Floor: case Ceil: case Round: return Expr();
  case Sqrt: return 0.5 * dy / y;
  case Rsqrt: return -0.5 * dy * (y * y * y);
  case Exp: return dy * y;
  case Exp2: return ln2 * dy * y;
  case Expm1: return dy * (y + 1);
  case Log: return dy / x;
  case Log2: return dy / (x * ln2);
  case Log1p: return dy / (x + 1);
  case Sin: return dy * map(Cos, x);
  case Cos: return -dy * map(Sin, x);
  case SinPi: return pi * dy * map(CosPi, x);
  case CosPi: return -pi * dy * map(SinPi, x);
  case Tan: return dy * (1 + y * y);
  case Tanh: return dy * (1 - y * y);
  case Erf: return 2 * inv_sqrtpi * dy * map(Exp, -(x * x));
  case NormalCdf: return inv_sqrtpi / sqrt2 * dy * map(Exp2, x * x * (-0.5 / ln2));
  case Sigmoid: return dy * (y * (1 - y));
  case Softplus: return dy * map(Sigmoid, x);
  case Cast: case Narrow: return dy;
  default: return failure();
  }
}
// clang-format on

FailureOr<Expr> binaryGradient(MapKind kind, bool forA, Expr a, Expr b, Expr y, Expr dy) {
  Expr self = forA ? a : b, other = forA ? b : a;
  switch (kind) {
  case Add:
    return dy;
  case Sub:
    return forA ? dy : -dy;
  case Mul:
    if (a.value() == b.value())
      return forA ? 2 * dy * a : Expr();
    return dy * other;
  case Div:
    return forA ? dy / b : -dy * (y / b);
  case Min:
  case Max: // A tie halves the gradient.
    return zeroWhere(kind == Max ? self < other : self > other, select(a == b, 0.5 * dy, dy));
  case FloorDiv:
    return Expr();
  case Mod:
    return forA ? dy : -dy * map(FloorDiv, {a, b});
  case Pow: // Neither x^0 nor 0^b has a slope, although the formulas give NaN.
    if (forA)
      return zeroWhere(b == 0, dy * b * map(Pow, {a, b - 1}));
    return dy * zeroWhere((a == 0) & (b >= 0), y * map(Log, a));
  case Atan2: {
    Expr squaredRadius = a * a + b * b;
    return dy * zeroWhere(squaredRadius == 0, (forA ? b : -a) / squaredRadius);
  }
  default:
    return failure();
  }
}

FailureOr<Expr> mapGradient(MapOp op, unsigned index, Expr dy) {
  auto input = [&](unsigned at) { return Expr(dy.builder(), op.getOperand(at)); };
  Expr y(dy.builder(), op);
  if (op.getKind() == Select)
    return index == 1 ? onlyWhere(input(0), dy) : zeroWhere(input(0), dy);
  if (op.getNumOperands() == 1)
    return unaryGradient(op.getKind(), input(0), y, dy);
  return binaryGradient(op.getKind(), index == 0, input(0), input(1), y, dy);
}

// Each element's row-major position among those that `axes` reduce it with.
Expr positionsAlong(Expr x, ArrayRef<int64_t> axes) {
  Shape sizes = picked(x.shape(), axes);
  return broadcast(reshape(iota(x.builder(), Size::productOf(sizes).dim()), sizes), x.shape(),
                   axes);
}

Expr reduceGradient(ReduceOp op, Expr x, Expr dy) {
  auto repeated = [&](Expr r) {
    return broadcast(r, x.shape(), otherAxes(x.rank(), op.getAxes()));
  };
  if (op.getKind() == ReduceKind::Sum)
    return repeated(dy);
  Expr isExtreme = x == repeated({x.builder(), op});
  if (op.getFirstWins()) {
    Expr position = positionsAlong(x, op.getAxes());
    Expr first = reduce(ReduceKind::Min, select(isExtreme, position, position.scalar(INT32_MAX)),
                        op.getAxes());
    return onlyWhere(position == repeated(first), repeated(dy));
  }
  Expr wins = convert(isExtreme, x.element());
  return repeated(dy / reduce(ReduceKind::Sum, wins, op.getAxes())) * wins;
}

Shape join(ArrayRef<int64_t> a, ArrayRef<int64_t> b, ArrayRef<int64_t> c) {
  return llvm::to_vector(llvm::concat<const int64_t>(a, b, c));
}

// dx contracts dy with the other operand over the axes that the other one keeps. Of the two orders
// of that product, one usually has x's own layout.
Expr contractGradient(ContractOp op, bool forLhs, Expr x, Expr dy) {
  Expr other(dy.builder(), forLhs ? op.getRhs() : op.getLhs());
  ArrayRef<int64_t> summed = forLhs ? op.getLhsAxes() : op.getRhsAxes();
  ArrayRef<int64_t> otherSummed = forLhs ? op.getRhsAxes() : op.getLhsAxes();
  auto groups = int64_t(op.getGroups());
  Shape kept = otherAxes(x.rank(), summed, groups);
  Shape otherKept = otherAxes(other.rank(), otherSummed, groups);
  int64_t first = groups + (forLhs ? std::ssize(kept) : 0);
  Shape dyAxes = llvm::to_vector(llvm::seq<int64_t>(first, first + std::ssize(otherKept)));

  // The axes of x, in the order in which their partners stand in the other operand.
  Shape partners;
  for (int64_t axis : otherAxes(other.rank(), otherKept, groups))
    partners.push_back(summed[llvm::find(otherSummed, axis) - otherSummed.begin()]);

  Shape groupAxes = llvm::to_vector(llvm::seq(groups));
  Shape order = join(groupAxes, kept, partners);
  if (!llvm::is_sorted(order) && llvm::is_sorted(join(groupAxes, partners, kept)))
    return contract(other, otherKept, dy, dyAxes, groups);
  return permute(contract(dy, dyAxes, other, otherKept, groups), inverted(order));
}

// Puts `gap` zeros between neighbours along `axis`.
Expr interleaveZeros(Expr x, int64_t axis, int64_t gap) {
  int64_t count = x.shape()[axis];
  if (gap == 0 || count == 1)
    return x;
  Shape split(x.shape()), merged(x.shape());
  split.insert(split.begin() + axis + 1, 1);
  merged[axis] = count * (gap + 1);
  return slice(reshape(pad(reshape(x, split), axis + 1, 0, gap), merged), axis, 0,
               merged[axis] - gap);
}

Expr sliceGradient(SliceOp op, Expr x, Expr dy) {
  auto axis = int64_t(op.getAxis()), start = int64_t(op.getStart());
  int64_t step = op.getStep(), count = dy.shape()[axis];
  if (step < 0) {
    dy = slice(dy, axis, count - 1, count, -1);
    start += (count - 1) * step;
  }
  dy = interleaveZeros(dy, axis, std::abs(step) - 1);
  return pad(dy, axis, start, x.shape()[axis] - start - dy.shape()[axis]);
}

Expr concatGradient(ConcatOp op, unsigned index, Expr x, Expr dy) {
  auto axis = int64_t(op.getAxis());
  int64_t start = 0;
  for (Value earlier : op.getInputs().take_front(index))
    start += typeOf(earlier).getDimSize(axis);
  return slice(dy, axis, start, x.shape()[axis]);
}

// Solves j = (i * stride + k * dilation + offset) / spacing for i.
Expr shiftGradient(ShiftOp op, Expr x, Expr dy) {
  Shift forward = Shift::of(op);
  return shift(dy, {.axis = forward.axis,
                    .tap = forward.tap,
                    .size = x.shape()[forward.axis],
                    .stride = forward.spacing,
                    .dilation = -forward.dilation,
                    .offset = -forward.offset,
                    .spacing = forward.stride});
}

} // namespace

FailureOr<Expr> operandGradient(OpOperand &operand, Expr dy) {
  Expr x(dy.builder(), operand.get());
  unsigned index = operand.getOperandNumber();
  return TypeSwitch<Operation *, FailureOr<Expr>>(operand.getOwner())
      .Case([&](MapOp op) { return mapGradient(op, index, dy); })
      .Case([&](ReduceOp op) { return reduceGradient(op, x, dy); })
      .Case([&](ContractOp op) { return contractGradient(op, index == 0, x, dy); })
      .Case([&](BroadcastOp op) {
        return reduce(ReduceKind::Sum, dy, otherAxes(dy.rank(), op.getAxes()));
      })
      .Case([&](ReshapeOp) { return reshape(dy, x.shape()); })
      .Case([&](PermuteOp op) { return permute(dy, inverted(op.getAxes())); })
      .Case([&](SliceOp op) { return sliceGradient(op, x, dy); })
      .Case([&](ShiftOp op) { return shiftGradient(op, x, dy); })
      .Case([&](GatherOp op) {
        return scatter(expand(dy.scalar(0), x.shape()), dy, Expr(dy.builder(), op.getIndices()),
                       int64_t(op.getGroups()));
      })
      .Case([&](ScatterOp op) {
        if (index == 0)
          return dy;
        return gather(dy, {dy.builder(), op.getIndices()[index - 1]}, int64_t(op.getGroups()));
      })
      .Case([&](PickOp op) -> FailureOr<Expr> {
        if (!op.getInverse())
          return failure();
        return pick(dy, int64_t(op.getAxis()), {dy.builder(), op.getInverse()},
                    {dy.builder(), op.getRows()});
      })
      .Case([&](QuantizeOp) { return dy; })
      .Case([&](ConcatOp op) { return concatGradient(op, index, x, dy); })
      .Default([](Operation *) { return failure(); });
}

} // namespace nnc
