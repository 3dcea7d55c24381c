#include "dialects/nn/Expr.h"

namespace nnc::nn {
namespace {

template <typename Op, typename... Settings>
Expr makeView(Expr x, ArrayRef<int64_t> shape, const Settings &...settings) {
  return {x.builder(), Op::create(x.builder(), x.type().clone(shape), x.value(), settings...)};
}

SmallVector<Value> valuesOf(ArrayRef<Expr> exprs) {
  return llvm::map_to_vector(exprs, [](Expr x) { return x.value(); });
}

void appendOtherAxes(Shape &shape, Expr x, ArrayRef<int64_t> dropped, int64_t first = 0) {
  for (int64_t axis : otherAxes(x.rank(), dropped, first))
    shape.push_back(x.shape()[axis]);
}

/// Element i of the result's `count` is element `start + i * step` of `x`, if it has that.
Expr pickEvenly(Expr x, int64_t axis, const Size &start, int64_t count, int64_t step, double fill) {
  ImplicitLocOpBuilder &builder = x.builder();
  Expr first = sizeOf(builder, start), stride = first.scalar(double(step));
  Expr back = iota(builder, x.shape()[axis]) - first;
  if (step != 1)
    back = select(map(MapKind::Mod, {back, stride}) == 0, map(MapKind::FloorDiv, {back, stride}),
                  first.scalar(-1));
  return pick(x, axis, iota(builder, count) * stride + first, back, fill);
}

Expr concatAtRunTime(ArrayRef<Expr> parts, int64_t axis, int64_t total) {
  Expr joined;
  Size start;
  for (Expr part : parts) {
    Expr moved = pickEvenly(part, axis, Size() - start, total, 1, 0);
    Expr isEarlier = iota(part.builder(), total) < sizeOf(part.builder(), start);
    joined = joined ? select(broadcast(isEarlier, moved.shape(), axis), joined, moved) : moved;
    start = start + part.shape()[axis];
  }
  return joined;
}

} // namespace

Expr Expr::scalar(double number) const { return nn::scalar(builder(), element(), number); }

std::optional<Shape> broadcastShapes(ArrayRef<int64_t> a, ArrayRef<int64_t> b) {
  if (a.size() < b.size())
    std::swap(a, b);
  Shape shape(a);
  for (auto [size, other] : llvm::zip(llvm::reverse(shape), llvm::reverse(b))) {
    if (size == 1)
      size = other;
    else if (other != 1 && other != size)
      return std::nullopt;
  }
  return shape;
}

SmallVector<int64_t> otherAxes(int64_t rank, ArrayRef<int64_t> axes, int64_t first) {
  return llvm::filter_to_vector(llvm::seq(first, rank),
                                [&](int64_t axis) { return !llvm::is_contained(axes, axis); });
}

Shape picked(ArrayRef<int64_t> from, ArrayRef<int64_t> positions) {
  return llvm::map_to_vector(positions, [&](int64_t position) { return from[position]; });
}

Shape axisRange(int64_t first, int64_t count) {
  return llvm::to_vector(llvm::seq(first, first + count));
}

Shape inverted(ArrayRef<int64_t> permutation) {
  Shape inverse(permutation.size());
  for (auto [position, axis] : llvm::enumerate(permutation))
    inverse[axis] = int64_t(position);
  return inverse;
}

Expr scalar(ImplicitLocOpBuilder &builder, Type element, double number) {
  Attribute value;
  if (isa<FloatType>(element))
    value = builder.getFloatAttr(element, number);
  else
    value = builder.getIntegerAttr(
        element, APInt(64, int64_t(number), true).trunc(element.getIntOrFloatBitWidth()));
  auto type = RankedTensorType::get({}, element);
  return {builder, ConstantOp::create(builder, type, DenseElementsAttr::get(type, value))};
}

Expr iota(ImplicitLocOpBuilder &builder, int64_t size) {
  return {builder, IotaOp::create(builder, RankedTensorType::get({size}, builder.getI32Type()))};
}

Expr sizeOf(ImplicitLocOpBuilder &builder, const Size &size) {
  if (std::optional<int64_t> number = size.constant())
    return scalar(builder, builder.getI32Type(), double(*number));
  return {builder,
          SizeOfOp::create(builder, RankedTensorType::get({}, builder.getI32Type()), size.dim())};
}

Expr read(ImplicitLocOpBuilder &builder, GlobalOp global) {
  return {builder, ReadOp::create(builder, global.getType(), global.getSymName())};
}

void write(GlobalOp global, Expr value) {
  WriteOp::create(value.builder(), global.getSymName(), value.value(), nullptr);
}

Expr map(MapKind kind, ArrayRef<Expr> inputs) {
  Shape shape;
  for (Expr input : inputs)
    shape = broadcastShapes(shape, input.shape()).value();
  SmallVector<Value> operands;
  for (Expr input : inputs)
    operands.push_back(expand(input, shape).value());
  ImplicitLocOpBuilder &builder = inputs.front().builder();
  bool compares = kind >= MapKind::Eq && kind <= MapKind::Ge;
  Type element = compares ? builder.getI1Type() : inputs.back().element();
  return {builder, MapOp::create(builder, RankedTensorType::get(shape, element), kind, operands)};
}

Expr convert(Expr x, Type element, MapKind kind) {
  if (x.element() == element)
    return x;
  return {x.builder(), MapOp::create(x.builder(), x.type().clone(element), kind, x.value())};
}

Expr detach(Expr x) { return {x.builder(), DetachOp::create(x.builder(), x.type(), x.value())}; }

Expr expand(Expr x, ArrayRef<int64_t> shape) {
  Shape kept, axes;
  int64_t added = int64_t(shape.size()) - x.rank();
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (x.shape()[axis] == shape[added + axis]) {
      kept.push_back(x.shape()[axis]);
      axes.push_back(added + axis);
    }
  }
  return broadcast(reshape(x, kept), shape, axes);
}

Expr broadcast(Expr x, ArrayRef<int64_t> shape, ArrayRef<int64_t> axes) {
  return x.shape() == shape ? x : makeView<BroadcastOp>(x, shape, axes);
}

Expr reshape(Expr x, ArrayRef<int64_t> shape) {
  return x.shape() == shape ? x : makeView<ReshapeOp>(x, shape);
}

Expr permute(Expr x, ArrayRef<int64_t> axes) {
  if (llvm::is_sorted(axes))
    return x;
  return makeView<PermuteOp>(x, picked(x.shape(), axes), axes);
}

Expr slice(Expr x, int64_t axis, const Size &start, int64_t count, int64_t step) {
  std::optional<int64_t> first = start.constant();
  if (count == x.shape()[axis] && step == 1 && first == 0)
    return x;
  if (!first || isDynamic(count) || isDynamic(x.shape()[axis]))
    return pickEvenly(x, axis, start, count, step, 0);
  Shape shape(x.shape());
  shape[axis] = count;
  return makeView<SliceOp>(x, shape, axis, *first, step);
}

Expr concat(ArrayRef<Expr> parts, int64_t axis) {
  Expr first = parts.front();
  if (parts.size() == 1)
    return first;
  Size total;
  for (Expr part : parts)
    total = total + part.shape()[axis];
  if (llvm::any_of(parts, [&](Expr part) { return isDynamic(part.shape()[axis]); }))
    return concatAtRunTime(parts, axis, total.dim());
  Shape shape(first.shape());
  shape[axis] = total.dim();
  return {first.builder(),
          ConcatOp::create(first.builder(), first.type().clone(shape), valuesOf(parts), axis)};
}

Expr pad(Expr x, int64_t axis, const Size &before, const Size &after, double fill) {
  if (before == 0 && after == 0)
    return x;
  if (!before.constant() || !after.constant() || isDynamic(x.shape()[axis]))
    return pickEvenly(x, axis, Size() - before, (before + x.shape()[axis] + after).dim(), 1, fill);
  auto filler = [&](int64_t size) {
    Shape shape(x.shape());
    shape[axis] = size;
    return expand(x.scalar(fill), shape);
  };
  SmallVector<Expr> parts;
  if (before.dim() > 0)
    parts.push_back(filler(before.dim()));
  parts.push_back(x);
  if (after.dim() > 0)
    parts.push_back(filler(after.dim()));
  return concat(parts, axis);
}

Expr inBlocks(Expr x, int64_t axis, int64_t block) {
  Size size = x.shape()[axis], blocks = (size + (block - 1)) / block;
  Shape shape(x.shape());
  shape[axis] = block;
  shape.insert(shape.begin() + axis, blocks.dim());
  return reshape(pad(x, axis, 0, blocks * block - size), shape);
}

Expr outOfBlocks(Expr blocks, int64_t axis, int64_t size) {
  Shape shape(blocks.shape());
  shape[axis + 1] = Size::productOf(blocks.shape().slice(axis, 2)).dim();
  shape.erase(shape.begin() + axis);
  return slice(reshape(blocks, shape), axis, 0, size);
}

Expr pick(Expr x, int64_t axis, Expr rows, Expr inverse, double fill) {
  int64_t span = inverse ? inverse.rank() : 1;
  Shape shape(x.shape().take_front(axis));
  llvm::append_range(shape, rows.shape());
  llvm::append_range(shape, x.shape().drop_front(axis + span));
  return makeView<PickOp>(x, shape, rows.value(), inverse.value(), axis, span, APFloat(fill));
}

Shift Shift::of(ShiftOp op) {
  return {.axis = int64_t(op.getAxis()),
          .tap = int64_t(op.getTap()),
          .size = op.getType().getDimSize(op.getAxis()),
          .stride = op.getStride(),
          .dilation = op.getDilation(),
          .offset = op.getOffset(),
          .spacing = op.getSpacing(),
          .fill = op.getFill().convertToDouble()};
}

Expr shift(Expr x, const Shift &settings) {
  auto [axis, tap, size, stride, dilation, offset, spacing, fill] = settings;
  Shape shape(x.shape());
  shape[axis] = size;
  return makeView<ShiftOp>(x, shape, axis, tap, stride, dilation, offset, spacing, APFloat(fill));
}

Expr gather(Expr table, Expr indices, int64_t groups) {
  Shape shape(indices.shape());
  llvm::append_range(shape, table.shape().drop_front(groups + 1));
  return {table.builder(), GatherOp::create(table.builder(), table.type().clone(shape),
                                            table.value(), indices.value(), groups)};
}

Expr scatter(Expr table, ArrayRef<Expr> updates, ArrayRef<Expr> indices, int64_t groups,
             int64_t span) {
  ImplicitLocOpBuilder &builder = table.builder();
  return {builder, ScatterOp::create(builder, table.type(), table.value(), valuesOf(updates),
                                     valuesOf(indices), nullptr, groups, span)};
}

Expr reduce(ReduceKind kind, Expr x, ArrayRef<int64_t> axes) {
  if (axes.empty())
    return x;
  Shape shape;
  appendOtherAxes(shape, x, axes);
  return {x.builder(), ReduceOp::create(x.builder(), x.type().clone(shape), kind, x.value(), axes)};
}

Expr reduceAll(ReduceKind kind, Expr x) {
  return reduce(kind, x, llvm::to_vector(llvm::seq(x.rank())));
}

Expr contract(Expr lhs, ArrayRef<int64_t> lhsAxes, Expr rhs, ArrayRef<int64_t> rhsAxes,
              int64_t groups) {
  Shape shape;
  appendOtherAxes(shape, lhs, lhsAxes);
  appendOtherAxes(shape, rhs, rhsAxes, groups);
  ImplicitLocOpBuilder &builder = lhs.builder();
  return {builder, ContractOp::create(builder, RankedTensorType::get(shape, builder.getF32Type()),
                                      lhs.value(), rhs.value(), lhsAxes, rhsAxes, groups)};
}

} // namespace nnc::nn
