// Operators that rearrange all elements.
#include "compiler/frontend/onnx/Importer.h"
#include "compiler/frontend/onnx/operators/Common.h"
#include "layers/Views.h"

namespace nnc::frontend::onnx {
namespace {

/// Fills in the size that is -1, if there is one.
void complete(Call &call, MutableArrayRef<Size> sizes, ArrayRef<int64_t> from) {
  Size *open = llvm::find(sizes, Size(-1));
  if (open == sizes.end())
    return;
  *open = 1;
  Shape wanted = call.checked(sizes);
  wanted[open - sizes.begin()] = -1;
  std::optional<Size> left = layers::sizeLeftBy(wanted, from);
  if (!left)
    call.refuse("cannot reshape {} to {}", describe(from), describe(wanted));
  *open = *left;
}

// The exporter has multiplied its fixed batch into `sizes`. It goes back to the axis that starts
// where the batch does, or else, as in [length * batch, width], to the one that ends there.
void restoreBatch(Call &call, MutableArrayRef<Size> sizes, Shape from, int64_t rows) {
  int64_t *batch = llvm::find_if(from, isBatchAxis);
  Size before = Size::productOf(ArrayRef(from.begin(), batch));
  *batch = (Size(*batch).exactlyOver(kBatch).value_or(1) * rows).dim();
  complete(call, sizes, from);
  size_t axis = 0;
  for (Size passed = 1; axis < sizes.size() && passed.tuned() < before.tuned(); ++axis)
    passed = passed * sizes[axis];
  bool isMerged = axis > 0 && (axis == sizes.size() || !sizes[axis].exactlyOver(rows) ||
                               Size::productOf(call.checked(sizes.take_front(axis))) != before ||
                               (axis + 1 == sizes.size() && sizes[axis] != *batch));
  axis -= isMerged;
  if (axis < sizes.size() && sizes[axis].exactlyOver(rows))
    sizes[axis] = *sizes[axis].exactlyOver(rows) * kBatch;
}

Results buildReshape(Call &call) {
  call.asInput("shape", 1);
  const Tensor &x = call.tensor(0);
  bool keepsZeros = call.flag("allowzero");
  std::optional<SmallVector<Size>> sizes = call.tensor(1) ? call.sizes(1) : std::nullopt;
  if (!sizes)
    return reshaped(call, x, call.declaredShape(1));
  for (auto [size, own] : llvm::zip(*sizes, x.shape))
    if (size == 0 && !keepsZeros)
      size = own;
  auto followsBatch = [](const Size &size) { return isBatchAxis(size.dim()); };
  if (call.importer.exportedBatch && hasBatch(x.shape) && llvm::none_of(*sizes, followsBatch))
    restoreBatch(call, *sizes, x.shape, *call.importer.exportedBatch);
  complete(call, *sizes, x.shape);
  return reshaped(call, x, call.checked(*sizes));
}

Results buildFlatten(Call &call) {
  const Tensor &x = call.tensor(0);
  int64_t given = call.integer("axis", 1),
          axis = given == x.rank() ? given : call.axis(given, x.rank());
  ArrayRef<int64_t> shape = x.shape;
  return reshaped(call, x,
                  {Size::productOf(shape.take_front(axis)).dim(),
                   Size::productOf(shape.drop_front(axis)).dim()});
}

Results buildSqueeze(Call &call) {
  call.asInput("axes", 1);
  const Tensor &x = call.tensor(0);
  std::optional<Shape> given = call.constants(1);
  if (!given)
    return reshaped(call, x, call.declaredShape(1));
  Shape axes = call.axes(*given, x.rank()), shape;
  for (auto [axis, size] : llvm::enumerate(x.shape)) {
    // An exported batch of 1 is dropped, and any other size has to stay above 1.
    bool isDropped = !axes.empty()       ? llvm::is_contained(axes, axis)
                     : isBatchAxis(size) ? call.importer.exportedBatch == 1
                                         : call.isAtMost(size, 1) && size != 0;
    if (isDropped && size != 1)
      call.refuse("axis {} of {} does not have size 1", axis, describe(x.shape));
    if (!isDropped)
      shape.push_back(size);
  }
  return reshaped(call, x, shape);
}

Results buildUnsqueeze(Call &call) {
  call.asInput("axes", 1);
  const Tensor &x = call.tensor(0);
  std::optional<Shape> given = call.constants(1);
  if (!given)
    return reshaped(call, x, call.declaredShape(1));
  Shape shape = x.shape, axes = call.axes(*given, x.rank() + std::ssize(*given));
  llvm::sort(axes);
  for (int64_t axis : axes)
    shape.insert(shape.begin() + axis, 1);
  return reshaped(call, x, shape);
}

Results buildTranspose(Call &call) {
  const Tensor &x = call.tensor(0);
  Shape order = llvm::to_vector(llvm::reverse(nn::axisRange(0, x.rank())));
  if (call.attribute("perm"))
    order = call.axes(call.list("perm", x.rank(), -x.rank()), x.rank());
  if (!x.expr)
    return Tensor::empty(nn::picked(x.shape, order), x.element);
  // Leading axes that were merged only for this stay apart.
  if (Expr whole = x.unshaped;
      whole && whole.rank() > x.rank() && x.rank() > 0 && order[0] == 0 &&
      whole.shape().take_back(x.rank() - 1) == ArrayRef(x.shape).drop_front()) {
    int64_t more = whole.rank() - x.rank();
    Shape wider = nn::axisRange(0, more);
    for (int64_t axis : order)
      wider.push_back(axis + more);
    return reshaped(call, permute(whole, wider), nn::picked(x.shape, order));
  }
  return permute(x.expr, order);
}

Results buildTile(Call &call) {
  Expr x = call.any(0);
  std::optional<SmallVector<Size>> repeats = call.sizes(1);
  Shape given = repeats ? call.checked(*repeats) : call.declaredShape(1);
  if (std::ssize(given) != x.rank() || llvm::is_contained(given, 0))
    call.refuse("it needs a count from 1 up for each of {} axes", x.rank());
  for (auto [axis, count] : llvm::enumerate(given)) {
    Size own = x.shape()[axis], times = repeats ? count : Size(count).exactlyOver(own).value_or(1);
    Shape apart(x.shape()), joined(x.shape());
    joined[axis] = call.checked(own * times).front();
    apart.insert(apart.begin() + axis, times.dim());
    call.require(layers::checkShape(joined));
    if (own == 1 || times == 1)
      x = expand(x, joined);
    else
      x = reshaped(call, broadcast(x, apart, nn::otherAxes(x.rank() + 1, int64_t(axis))), joined)
              .expr;
  }
  return x;
}

Results buildBlocks(Call &call) {
  Expr x = call.any(0);
  int64_t block = call.integer("blocksize", {}, 1, 1 << 15), cell = block * block;
  bool channelsLast = call.choice("mode", {"DCR", "CRD"}) == "DCR";
  if (x.rank() != 4 || hasBatch(x.shape().drop_front()))
    call.refuse("it needs [batch, channels, height, width], but is given {}", describe(x.shape()));
  int64_t rows = x.shape()[0], channels = fixedSize(call, x, 1);
  Size height = x.shape()[2], width = x.shape()[3];
  // From the axes that depth has to [rows, channels, height, block, width, block].
  Shape order = channelsLast ? Shape{0, 3, 4, 1, 5, 2} : Shape{0, 1, 4, 2, 5, 3};
  if (call.op() == "DepthToSpace") {
    Shape space{rows, channels / cell, height.dim(), block, width.dim(), block};
    Expr cells = permute(reshaped(call, x, nn::picked(space, nn::inverted(order))).expr, order);
    return reshaped(call, cells,
                    {rows, channels / cell, (height * block).dim(), (width * block).dim()});
  }
  Shape space{rows, channels, (height / block).dim(), block, (width / block).dim(), block};
  Expr cells = permute(reshaped(call, x, space).expr, nn::inverted(order));
  return reshaped(call, cells, {rows, channels * cell, space[2], space[4]});
}

} // namespace

Operators shapeOperators() {
  return {
      {"Identity", [](Call &call) { return call.tensor(0); }},
      {"Reshape", buildReshape},
      {"Flatten", buildFlatten},
      {"Squeeze", buildSqueeze},
      {"Unsqueeze", buildUnsqueeze},
      {"Transpose", buildTranspose},
      {"Tile", buildTile},
      {"DepthToSpace", buildBlocks},
      {"SpaceToDepth", buildBlocks},
  };
}

} // namespace nnc::frontend::onnx
