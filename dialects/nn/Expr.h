// Writes `nn` as formulas: `-0.5 * dy * y * y * y`. Operands broadcast as in NumPy, and a number
// takes the type of the tensor beside it. Callers check users' shapes and types first.
#pragma once

#include "dialects/nn/Sizes.h"

namespace nnc::nn {

using Shape = SmallVector<int64_t>;

/// A tensor, and the builder whose insertion point and location its formulas use.
class Expr {
public:
  Expr() = default;
  Expr(ImplicitLocOpBuilder &builder, Value value) : opBuilder(&builder), tensor(value) {}

  explicit operator bool() const { return bool(tensor); }
  Value value() const { return tensor; }
  ImplicitLocOpBuilder &builder() const { return *opBuilder; }
  RankedTensorType type() const { return typeOf(tensor); }
  Type element() const { return type().getElementType(); }
  ArrayRef<int64_t> shape() const { return type().getShape(); }
  int64_t rank() const { return type().getRank(); }

  /// `number` with this tensor's element type, of shape [].
  Expr scalar(double number) const;

private:
  ImplicitLocOpBuilder *opBuilder = nullptr;
  Value tensor;
};

/// The shape that both broadcast to, if there is one.
std::optional<Shape> broadcastShapes(ArrayRef<int64_t> a, ArrayRef<int64_t> b);

Shape axisRange(int64_t first, int64_t count);
/// The axes from `first` to `rank` that are not among `axes`.
SmallVector<int64_t> otherAxes(int64_t rank, ArrayRef<int64_t> axes, int64_t first = 0);

/// The elements of `from` at `positions`.
Shape picked(ArrayRef<int64_t> from, ArrayRef<int64_t> positions);
Shape inverted(ArrayRef<int64_t> permutation);

/// A constant of shape []. An integer keeps its low bits, so 0x9e3779b9 is a valid i32.
Expr scalar(ImplicitLocOpBuilder &builder, Type element, double number);
Expr iota(ImplicitLocOpBuilder &builder, int64_t size);
/// Its value in this run, as an i32 of shape [].
Expr sizeOf(ImplicitLocOpBuilder &builder, const Size &size);
Expr read(ImplicitLocOpBuilder &builder, GlobalOp global);
void write(GlobalOp global, Expr value);

/// Any map but a conversion.
Expr map(MapKind kind, ArrayRef<Expr> inputs);
Expr convert(Expr x, Type element, MapKind kind = MapKind::Cast);
inline Expr select(Expr condition, Expr a, Expr b) {
  return map(MapKind::Select, {condition, a, b});
}
Expr detach(Expr x);

/// Broadcasts as in NumPy.
Expr expand(Expr x, ArrayRef<int64_t> shape);
/// Axis i of `x` becomes axis `axes[i]` of `shape`.
Expr broadcast(Expr x, ArrayRef<int64_t> shape, ArrayRef<int64_t> axes);
Expr reshape(Expr x, ArrayRef<int64_t> shape);
Expr permute(Expr x, ArrayRef<int64_t> axes);
// These three take an axis of any size.
Expr slice(Expr x, int64_t axis, const Size &start, int64_t count, int64_t step = 1);
Expr concat(ArrayRef<Expr> parts, int64_t axis);
Expr pad(Expr x, int64_t axis, const Size &before, const Size &after, double fill = 0);

/// Pads an axis with zeros, and splits it into [blocks, block]; and the reverse.
Expr inBlocks(Expr x, int64_t axis, int64_t block);
Expr outOfBlocks(Expr blocks, int64_t axis, int64_t size);

/// `inverse` may be null. Its rank is the span, which is otherwise 1.
Expr pick(Expr x, int64_t axis, Expr rows, Expr inverse, double fill = 0);

/// The settings of an `nn.shift`, and the size that its axis gets.
struct Shift {
  int64_t axis, tap, size;
  int64_t stride = 1, dilation = 1, offset = 0, spacing = 1;
  double fill = 0;

  static Shift of(ShiftOp op);
};
Expr shift(Expr x, const Shift &settings);

Expr gather(Expr table, Expr indices, int64_t groups = 0);
/// `updates` and `indices` go in pairs.
Expr scatter(Expr table, ArrayRef<Expr> updates, ArrayRef<Expr> indices, int64_t groups = 0,
             int64_t span = 1);

Expr reduce(ReduceKind kind, Expr x, ArrayRef<int64_t> axes);
Expr reduceAll(ReduceKind kind, Expr x);
Expr contract(Expr lhs, ArrayRef<int64_t> lhsAxes, Expr rhs, ArrayRef<int64_t> rhsAxes,
              int64_t groups = 0);

#define NNC_EXPR_OPERATOR(symbol, kind)                                                            \
  inline Expr operator symbol(Expr a, Expr b) { return map(MapKind::kind, {a, b}); }               \
  inline Expr operator symbol(Expr a, double b) { return a symbol a.scalar(b); }                   \
  inline Expr operator symbol(double a, Expr b) { return b.scalar(a) symbol b; }
NNC_EXPR_OPERATOR(+, Add)
NNC_EXPR_OPERATOR(-, Sub)
NNC_EXPR_OPERATOR(*, Mul)
NNC_EXPR_OPERATOR(/, Div)
NNC_EXPR_OPERATOR(&, And)
NNC_EXPR_OPERATOR(|, Or)
NNC_EXPR_OPERATOR(^, Xor)
NNC_EXPR_OPERATOR(<<, ShiftLeft)
NNC_EXPR_OPERATOR(>>, ShiftRight)
NNC_EXPR_OPERATOR(==, Eq)
NNC_EXPR_OPERATOR(!=, Ne)
NNC_EXPR_OPERATOR(<, Lt)
NNC_EXPR_OPERATOR(<=, Le)
NNC_EXPR_OPERATOR(>, Gt)
NNC_EXPR_OPERATOR(>=, Ge)
#undef NNC_EXPR_OPERATOR
inline Expr operator-(Expr x) { return map(MapKind::Neg, {x}); }
inline Expr operator~(Expr x) { return map(MapKind::Not, {x}); }

} // namespace nnc::nn
