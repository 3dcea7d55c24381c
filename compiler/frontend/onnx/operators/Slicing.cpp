// Operators that cut, join and pad.
#include "compiler/frontend/onnx/Importer.h"
#include "compiler/frontend/onnx/Progression.h"
#include "compiler/frontend/onnx/operators/Common.h"
#include "layers/Elementwise.h"
#include "layers/Padding.h"
#include "layers/Views.h"

namespace nnc::frontend::onnx {
namespace {

Tensor part(Call &call, const Tensor &x, int64_t axis, const Size &start, const Size &count,
            int64_t step = 1) {
  Shape shape = x.shape;
  shape[axis] = call.checked(count).front();
  if (llvm::is_contained(shape, 0))
    return Tensor::empty(shape, x.element);
  // The first of some positions, which a lookup can then see as such.
  if (std::optional<Progression> counts = Progression::of(x.expr.value(), call.importer.certain);
      counts && counts->counts(axis) && start == 0 && step == 1)
    return expand(alongAxis(nn::iota(call.builder(), shape[axis]), axis, x.rank()), shape);
  return slice(x.expr, axis, start, shape[axis], count == 1 ? 1 : step);
}

Tensor sliceKnown(Call &call, const Tensor &x, int64_t axis, const Size &start, const Size &end,
                  int64_t step) {
  if (step == 0)
    call.refuse("a step is 0");
  Size size = x.shape[axis];
  auto within = [&](const Size &index, const Size &least, const Size &most) {
    // Exporters write any huge number for an open end.
    if (std::optional<int64_t> number = index.constant();
        number && std::abs(*number) >= kMaxElements / 2)
      return *number < 0 ? least : most;
    if (call.isAtMost(0, index))
      return call.isAtMost(index, most) ? index : most;
    return call.isAtMost(least, index + size) ? index + size : least;
  };
  Size most = step > 0 ? size : size - 1;
  Size first = within(start, 0, most), last = within(end, step > 0 ? 0 : -1, most);
  Size span = step > 0 ? last - first : first - last;
  bool isEmpty = size == 0 || !call.isAtMost(1, span);
  return part(call, x, axis, first, isEmpty ? 0 : (span + (std::abs(step) - 1)) / std::abs(step),
              step);
}

/// Lists that name an axis for each of their elements, as only the device may know.
class ByAxis {
public:
  ByAxis(Call &call, size_t input, int64_t count, int64_t rank)
      : axes(call.has(input) ? call.integers(input) : nn::iota(call.builder(), count)) {
    if (axes.shape() != ArrayRef(count) || nn::isDynamic(count))
      call.refuse("input {} must list {} axes", input + 1, describe(count));
    axes = wrapped(axes, axes.scalar(double(rank)));
    known = call.importer.certain.elementsOf(axes);
  }

  bool mayName(int64_t axis) const {
    return !known ||
           llvm::any_of(*known, [&](const Known &each) { return each.size() == Size(axis); });
  }
  Expr valueFor(int64_t axis, Expr list, double otherwise) const {
    return reduceAll(ReduceKind::Sum,
                     select(axes == double(axis), list - otherwise, list.scalar(0))) +
           otherwise;
  }

private:
  Expr axes;
  std::optional<SmallVector<Known>> known;
};

Shape resultShape(Call &call, Expr x) {
  Shape shape = call.declaredShape(1);
  if (std::ssize(shape) != x.rank() || llvm::is_contained(shape, 0))
    call.refuse("the file gives its result the shape {}", describe(shape));
  return shape;
}

Expr sliceByData(Call &call) {
  Expr x = call.any(0), starts = call.integers(1);
  Expr steps = call.has(4) ? call.integers(4) : expand(starts.scalar(1), starts.shape());
  if (starts.rank() != 1 || steps.shape() != starts.shape())
    call.refuse("its starts and steps must be lists of one length");
  ByAxis axes(call, 3, starts.shape().front(), x.rank());
  for (auto [axis, count] : llvm::enumerate(resultShape(call, x))) {
    if (!axes.mayName(int64_t(axis)))
      continue;
    Expr size = sizeAlong(x, int64_t(axis));
    Expr first = layers::clamp(wrapped(axes.valueFor(int64_t(axis), starts, 0), size),
                               size.scalar(0), size - 1);
    x = takeAlong(x,
                  first + nn::iota(call.builder(), count) * axes.valueFor(int64_t(axis), steps, 1),
                  int64_t(axis));
  }
  return x;
}

Results buildSlice(Call &call) {
  call.asInput("starts", 1);
  call.asInput("ends", 2);
  call.asInput("axes", 3);
  std::optional<SmallVector<Size>> starts = call.sizes(1), ends = call.sizes(2);
  std::optional<Shape> axes = call.constants(3), steps = call.constants(4);
  if (!starts || !ends || !axes || !steps)
    return sliceByData(call);
  if (axes->empty())
    axes = nn::axisRange(0, std::ssize(*starts));
  if (steps->empty())
    steps = Shape(starts->size(), 1);
  if (!llvm::all_equal({starts->size(), ends->size(), axes->size(), steps->size()}))
    call.refuse("its starts, ends, axes and steps must be lists of one length");
  Tensor x = call.tensor(0);
  for (auto [axis, start, end, step] :
       llvm::zip_equal(call.axes(*axes, x.rank()), *starts, *ends, *steps))
    x = sliceKnown(call, x, axis, start, end, step);
  return x;
}

Results buildSplit(Call &call) {
  call.asInput("split", 1);
  call.ignore({"num_outputs"});
  const Tensor &x = call.tensor(0);
  int64_t axis = call.axis(call.integer("axis", 0), x.rank()), parts = int64_t(call.outputs());
  std::optional<SmallVector<Size>> given = call.sizes(1);
  if (parts == 0 || (given && !given->empty() && std::ssize(*given) != parts))
    call.refuse("it needs a size for each of its {} outputs", parts);
  Size size = x.shape[axis], even = (size + (parts - 1)) / parts, start;
  Tensors results;
  for (int64_t output : llvm::seq(parts)) {
    Size count = call.isAtMost(start + even, size) ? even : size - start;
    if (given && !given->empty())
      count = (*given)[output];
    else if (Shape declared = given ? Shape() : call.declaredShape(1, output);
             std::ssize(declared) == x.rank())
      count = declared[axis];
    if (!call.isAtMost(start + count, size) || (output + 1 == parts && start + count != size))
      call.refuse("its parts do not add up to {}", size.describe());
    results.push_back(part(call, x, axis, start, count));
    start = start + count;
  }
  return results;
}

Results buildConcat(Call &call) {
  const Tensor &first = call.tensor(0);
  int64_t axis = call.axis(call.integer("axis"), first.rank());
  SmallVector<Expr> parts;
  for (size_t input : llvm::seq(call.inputs()))
    if (call.tensor(input).expr)
      parts.push_back(call.any(input));
  if (parts.empty())
    return first;
  call.checkAlike(parts);
  Expr *withBatch = llvm::find_if(parts, [](Expr x) { return hasBatch(x.shape()); });
  for (Expr &each : parts) {
    if (each.rank() != first.rank())
      call.refuse("its inputs differ in rank");
    // As for a class token, which an exporter need not repeat for a batch of 1.
    if (call.importer.exportedBatch == 1 && withBatch != parts.end()) {
      Shape shape(withBatch->shape());
      shape[axis] = each.shape()[axis];
      each = expanded(call, each, shape);
    }
    call.require(layers::checkConcat(parts.front(), each, axis));
  }
  return concat(parts, axis);
}

/// Element i of the result's `count` along `axis` is element i - `before` of `x`.
Expr padByIndex(Expr x, int64_t axis, Expr before, int64_t count, StringRef mode, Expr fill) {
  Expr size = sizeAlong(x, axis), index = nn::iota(x.builder(), count) - before;
  if (mode == "constant")
    return layers::where(alongAxis((index >= 0) & (index < size), axis, x.rank()),
                         takeAlong(x, index, axis), fill);
  // Negative amounts crop first.
  auto atLeastZero = [](Expr amount) { return map(MapKind::Max, {amount, amount.scalar(0)}); };
  Expr first = atLeastZero(-before);
  size = size - first - atLeastZero(before + size - sizeAlong(index, 0));
  index = index - first;
  index = mode == "edge"   ? layers::clamp(index, size.scalar(0), size - 1)
          : mode == "wrap" ? map(MapKind::Mod, {index, size})
                           : reflected(index, size, /*repeatsEdge=*/false);
  return takeAlong(x, index + first, axis);
}

Expr padKnown(Call &call, Expr x, int64_t axis, const Size &before, const Size &after,
              StringRef mode, Expr fill) {
  if (before == 0 && after == 0)
    return x;
  Size size = x.shape()[axis];
  int64_t count = call.checked(before + size + after).front();
  if (count == 0)
    call.refuse("it leaves nothing of axis {}", axis);
  std::optional<int64_t> front = before.constant(), back = after.constant();
  std::optional<double> number = call.numberIn(fill);
  if (mode == "constant" && number && front.value_or(0) >= 0 && back.value_or(0) >= 0)
    return pad(x, axis, before, after, *number);
  using enum layers::PaddingMode;
  layers::PaddingMode kind = mode == "edge" ? Replicate : mode == "wrap" ? Circular : Reflect;
  if (mode != "constant" && front >= 0 && back >= 0 && size.constant() &&
      !checkPadding(size, std::max(*front, *back), kind))
    return padFromWithin(x, axis, *front, *back, kind);
  return padByIndex(x, axis, nn::sizeOf(call.builder(), before), count, mode, fill);
}

Results buildPad(Call &call) {
  call.asInput("pads", 1);
  call.asInput("value", 2);
  Expr x = call.any(0), fill = call.has(2) ? call.scalar(2) : x.scalar(0), pads = call.integers(1);
  call.checkAlike({x, fill});
  StringRef mode = call.choice("mode", {"constant", "reflect", "edge", "wrap"});
  int64_t count = !call.has(3)              ? x.rank()
                  : call.any(3).rank() == 1 ? fixedSize(call, call.any(3), 0)
                                            : -1;
  if (pads.shape() != ArrayRef(2 * count))
    call.refuse("it needs two amounts for each axis");
  std::optional<SmallVector<Size>> amounts = call.sizes(1);
  if (std::optional<Shape> axes = call.constants(3); axes && amounts) {
    for (auto [position, axis] :
         llvm::enumerate(axes->empty() ? layers::axesOf(x) : call.axes(*axes, x.rank())))
      x = padKnown(call, x, axis, (*amounts)[position], (*amounts)[position + count], mode, fill);
    return x;
  }
  ByAxis axes(call, 3, count, x.rank());
  for (auto [axis, size] : llvm::enumerate(resultShape(call, x)))
    if (axes.mayName(int64_t(axis)))
      x = padByIndex(x, int64_t(axis), axes.valueFor(int64_t(axis), slice(pads, 0, 0, count), 0),
                     size, mode, fill);
  return x;
}

Results buildCenterCropPad(Call &call) {
  Expr x = call.any(0);
  const Attribute *given = call.attribute("axes");
  Shape axes = given ? call.axes(given->integers, x.rank()) : layers::axesOf(x);
  Shape sizes = call.sizes(1) ? call.shapeFrom(1) : nn::picked(resultShape(call, x), axes);
  if (sizes.size() != axes.size())
    call.refuse("it needs a size for each of {} axes", axes.size());
  for (auto [axis, wanted] : llvm::zip_equal(axes, sizes)) {
    Size growth = Size(wanted) - x.shape()[axis];
    Size before = call.isAtMost(0, growth) ? growth / 2 : Size() - (Size() - growth) / 2;
    x = padKnown(call, x, axis, before, growth - before, "constant", x.scalar(0));
  }
  return x;
}

} // namespace

Operators slicingOperators() {
  return {
      {"Slice", buildSlice},
      {"Split", buildSplit},
      {"Concat", buildConcat},
      {"Pad", buildPad},
      {"CenterCropPad", buildCenterCropPad},
  };
}

} // namespace nnc::frontend::onnx
