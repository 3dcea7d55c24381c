// Operators that write at computed positions.
#include "compiler/frontend/onnx/operators/Common.h"
#include "layers/Elementwise.h"
#include "layers/Indexing.h"
#include "layers/Reductions.h"
#include "layers/Views.h"

namespace nnc::frontend::onnx {
namespace {

/// `table` is [groups..., places, rest...], `indices` [groups..., count] and `updates` [groups...,
/// count, rest...].
struct Writes {
  int64_t axis() const { return indices.rank() - 1; }

  Expr table, indices, updates;
};

// A scatter only adds. So each place finds the number of its last update bit by bit, from the top.
Expr lastUpdates(const Writes &writes) {
  int64_t axis = writes.axis(), count = writes.indices.shape().back();
  Expr number = expand(positionsAlong(writes.indices, axis) + 1, writes.indices.shape());
  Expr zeros = expand(number.scalar(0), writes.table.shape().take_front(axis + 1)), last = zeros;
  for (int bit = llvm::Log2_64(nn::isDynamic(count) ? kMaxElements : count); bit >= 0; --bit) {
    Expr next = (gather(last, writes.indices, axis) << 1) + 1;
    Expr hasBit = scatter(zeros, toInteger((number >> bit) == next), writes.indices, axis) != 0;
    last = (last << 1) + toInteger(hasBit);
  }
  return last - 1;
}

Expr replace(const Writes &writes) {
  Expr last = lastUpdates(writes);
  return layers::where(broadcast(last >= 0, writes.table.shape(), layers::axesOf(last)),
                       gather(writes.updates, last, writes.axis()), writes.table);
}

// Each place looks at all updates.
Expr combine(const Writes &writes, StringRef reduction) {
  int64_t axis = writes.axis();
  Expr table = widen(writes.table);
  Shape pairs(table.shape());
  pairs.insert(pairs.begin() + axis + 1, writes.indices.shape().back());
  Shape indexAxes = nn::axisRange(0, axis + 1);
  ++indexAxes.back();
  Expr place = broadcast(nn::iota(table.builder(), pairs[axis]), pairs, axis);
  Expr isHit = broadcast(writes.indices, pairs, indexAxes) == place;
  Expr updates = broadcast(widen(writes.updates), pairs, nn::otherAxes(std::ssize(pairs), axis));
  if (reduction == "mul")
    return table * layers::product(select(isHit, updates, table.scalar(1)), axis + 1);
  Expr own = broadcast(table, pairs, nn::otherAxes(std::ssize(pairs), axis + 1));
  bool isMax = reduction == "max";
  Expr best =
      reduce(isMax ? ReduceKind::Max : ReduceKind::Min, select(isHit, updates, own), axis + 1);
  return map(isMax ? MapKind::Max : MapKind::Min, {table, best});
}

Expr apply(Call &call, const Writes &writes) {
  call.checkAlike({writes.table, writes.updates});
  call.require(layers::checkSampleAxis(call.op(), writes.table, writes.axis()));
  call.require(layers::checkSampleAxis(call.op(), writes.indices, writes.axis()));
  StringRef reduction = call.choice("reduction", {"none", "add", "mul", "max", "min", "mean"});
  if (reduction == "none")
    return replace(writes);
  if (writes.table.element().getIntOrFloatBitWidth() != 32)
    call.refuse("nnc reduces only floats and signed integers");
  if (reduction != "add" && reduction != "mean")
    return combine(writes, reduction);
  Expr sum = layers::scatterAdd(writes.table, writes.indices, writes.updates, writes.axis());
  if (reduction == "add")
    return sum;
  if (!isFloat(sum))
    call.refuse("nnc takes means only of floats");
  return sum / layers::scatterAdd(expand(sum.scalar(1), sum.shape()), writes.indices,
                                  expand(sum.scalar(1), writes.updates.shape()), writes.axis());
}

Results buildScatterElements(Call &call) {
  Expr x = call.any(0), indices = call.integers(1), updates = call.any(2);
  int64_t axis = call.axis(call.integer("axis", 0), x.rank());
  call.require(layers::checkGatherElements(x, indices, axis));
  if (updates.shape() != indices.shape())
    call.refuse("its indices and updates differ in shape");
  indices = wrapped(indices, sizeAlong(x, axis));
  Shape order = nn::otherAxes(x.rank(), axis);
  for (int64_t other : order) {
    Size missing = Size(x.shape()[other]) - indices.shape()[other];
    indices = pad(indices, other, 0, missing, -1);
    updates = pad(updates, other, 0, missing);
  }
  order.push_back(axis);
  Expr y = apply(call, {permute(x, order), permute(indices, order), permute(updates, order)});
  return permute(y, nn::inverted(order));
}

Results buildScatterND(Call &call) {
  Expr x = call.any(0), indices = call.integers(1), updates = call.any(2);
  int64_t depth = fixedSize(call, indices, -1);
  ArrayRef<int64_t> places = indices.shape().drop_back();
  if (depth > x.rank() || !llvm::equal(updates.shape(), llvm::concat<const int64_t>(
                                                            places, x.shape().drop_front(depth))))
    call.refuse("the shapes of its data, indices and updates do not fit");
  auto withRows = [&](Expr all, size_t span) {
    Shape shape(all.shape().drop_front(span));
    shape.insert(shape.begin(), Size::productOf(all.shape().take_front(span)).dim());
    return reshaped(call, all, shape).expr;
  };
  Expr columns = withRows(indices, places.size()), flat = indices.scalar(0);
  for (int64_t axis : llvm::seq(depth))
    flat =
        flat * sizeAlong(x, axis) +
        wrapped(reshape(slice(columns, 1, axis, 1), columns.shape().front()), sizeAlong(x, axis));
  return reshaped(call, apply(call, {withRows(x, depth), flat, withRows(updates, places.size())}),
                  x.shape());
}

Results buildTensorScatter(Call &call) {
  Expr cache = call.any(0), update = call.any(1);
  int64_t axis = call.axis(call.integer("axis", -2), cache.rank());
  call.checkAlike({cache, update});
  call.require(layers::checkConcat(cache, update, axis));
  call.require(layers::checkSampleAxis(call.op(), update, axis));
  Expr source = positionsAlong(cache, axis);
  if (call.has(2) && call.integers(2).shape() != cache.shape().take_front(1))
    call.refuse("it needs a position for each row");
  if (call.has(2))
    source = source - alongAxis(call.integers(2), 0, cache.rank());
  if (call.choice("mode", {"linear", "circular"}) == "circular")
    source = map(MapKind::Mod, {source, sizeAlong(cache, axis)});
  return layers::where((source >= 0) & (source < sizeAlong(update, axis)),
                       layers::gatherElements(update, expand(source, cache.shape()), axis), cache);
}

// The indices count through the whole result. Each channel's own are found by a remainder.
Results buildMaxUnpool(Call &call) {
  Expr x = call.floats(0, 3), indices = call.integers(1);
  size_t dimensions = x.rank() - 2;
  Shape kernel = call.list("kernel_shape", dimensions, 1),
        strides = call.list("strides", dimensions, 1, 1);
  Shape pads = call.list("pads", 2 * dimensions, 0, 0);
  SmallVector<Size> sizes{x.shape()[0], x.shape()[1]};
  for (size_t d : llvm::seq(dimensions))
    sizes.push_back((Size(x.shape()[d + 2]) - 1) * strides[d] + kernel[d] - pads[d] -
                    pads[d + dimensions]);
  Shape shape = call.checked(sizes);
  if (indices.shape() != x.shape() || llvm::is_contained(shape, 0))
    call.refuse("the shapes of its values and indices do not fit");
  if (call.has(2) && call.shapeFrom(2) != shape)
    call.refuse("runtimes disagree on where its indices point in a result of another shape");
  auto flat = [&](ArrayRef<int64_t> all) {
    return Shape{all[0], all[1], Size::productOf(all.drop_front(2)).dim()};
  };
  Expr table = expand(x.scalar(0), flat(shape));
  Expr places =
      map(MapKind::Mod, {reshaped(call, indices, flat(x.shape())).expr, sizeAlong(table, 2)});
  return reshaped(call, apply(call, {table, places, reshaped(call, x, flat(x.shape())).expr}),
                  shape);
}

// The block's shape only places the elements, so it need not be known before the run.
Results buildCol2Im(Call &call) {
  Expr x = call.floats(0, 3), block = call.integers(2);
  int64_t dimensions = fixedSize(call, block, 0);
  std::optional<Shape> kernel = call.constants(2);
  Shape shape = kernel && call.sizes(1) ? call.shapeFrom(1) : call.declaredShape(1);
  if (kernel && call.sizes(1)) {
    Shape whole = call.checked(llvm::to_vector_of<Size>(*kernel));
    shape.insert(shape.begin(), {x.shape()[0], fixedSize(call, x, 1) /
                                                   std::max<int64_t>(staticElements(whole), 1)});
  }
  if (x.rank() != 3 || block.rank() != 1 || std::ssize(shape) != dimensions + 2 ||
      shape[0] != x.shape()[0] || llvm::is_contained(shape, 0) || nn::isDynamic(shape[1]) ||
      fixedSize(call, x, 1) % shape[1] != 0)
    call.refuse("columns of shape {} do not fit {}", describe(x.shape()), describe(shape));
  call.require(layers::checkShape(shape));
  Shape strides = call.list("strides", dimensions, 1, 1),
        dilations = call.list("dilations", dimensions, 1, 1);
  Shape pads = call.list("pads", 2 * dimensions, 0, 0);

  Expr columns =
      reshaped(call, x, {shape[0], shape[1], x.shape()[1] / shape[1], x.shape()[2]}).expr;
  Expr tap = positionsAlong(columns, 2), window = positionsAlong(columns, 3);
  Expr place = block.scalar(0), pixels = block.scalar(1), isInside = place == 0;
  for (int64_t d : llvm::reverse(llvm::seq(dimensions))) {
    auto takeDigit = [](Expr &number, Expr base) {
      return map(MapKind::Mod,
                 {std::exchange(number, map(MapKind::FloorDiv, {number, base})), base});
    };
    Expr size = nn::sizeOf(call.builder(), shape[d + 2]), taps = reshape(slice(block, 0, d, 1), {});
    Expr room =
        size + double(pads[d] + pads[d + dimensions] - 1) - (taps - 1) * double(dilations[d]);
    Expr at = takeDigit(tap, taps) * double(dilations[d]) - double(pads[d]);
    at = at +
         takeDigit(window, map(MapKind::FloorDiv, {room, room.scalar(double(strides[d]))}) + 1) *
             double(strides[d]);
    isInside = isInside & (at >= 0) & (at < size);
    place = place + at * pixels;
    pixels = pixels * size;
  }
  Expr updates =
      reshaped(call, columns,
               {shape[0], shape[1], Size::productOf(columns.shape().drop_front(2)).dim()})
          .expr;
  Expr places = reshape(select(isInside, place, place.scalar(-1)), updates.shape().back());
  Expr zeros = expand(x.scalar(0),
                      {shape[0], shape[1], Size::productOf(ArrayRef(shape).drop_front(2)).dim()});
  call.require(layers::checkSampleAxis(call.op(), zeros, 2));
  call.require(layers::checkSampleAxis(call.op(), updates, 2));
  return reshaped(call, layers::scatterAdd(zeros, places, updates, 2), shape);
}

} // namespace

Operators scatterOperators() {
  return {
      {"Scatter", buildScatterElements}, {"ScatterElements", buildScatterElements},
      {"ScatterND", buildScatterND},     {"TensorScatter", buildTensorScatter},
      {"MaxUnpool", buildMaxUnpool},     {"Col2Im", buildCol2Im},
  };
}

} // namespace nnc::frontend::onnx
