// Functions that move elements and compute nothing.
#include "compiler/frontend/Operators.h"
#include "compiler/frontend/functions/Formulas.h"
#include "compiler/frontend/functions/Functions.h"

namespace nnc::frontend {
namespace {

bool isMinusOne(const Term &term) { return term.ifNumber() && term.ifNumber()->value == -1; }

// The batch axis can take in the axes after it, since a row of the batch then stays in one piece.
Expr reshapeAroundBatch(Call &call, Expr x, ArrayRef<int64_t> shape) {
  if (staticElements(shape.take_until(isBatchAxis)) !=
      staticElements(x.shape().take_until(isBatchAxis)))
    throw ModelError(call.place(),
                     "cannot reshape {} to {}: the batch axis can be merged only with the axes "
                     "after it, and transpose or permute moves it",
                     describe(x.shape()), describe(shape));
  return reshape(x, shape);
}

Term buildReshape(Call &call) {
  Expr x = call.tensor("x");
  const Term &wanted = call.term("shape");
  Shape shape;
  for (const Term &size : wanted.list("a shape")) {
    if (isMinusOne(size) && llvm::is_contained(shape, -1))
      throw ModelError(size.place, "only one size can be -1");
    shape.push_back(isMinusOne(size) ? -1 : size.size("a size"));
  }
  std::string written = describe(shape);

  int64_t elements = staticElements(x.shape());
  if (int64_t *open = llvm::find(shape, -1); open != shape.end()) {
    *open = 1;
    *open = std::max<int64_t>(elements / staticElements(shape), 1);
    if (hasBatch(x.shape()) && !hasBatch(shape)) {
      if (staticElements(shape) != elements)
        throw ModelError(wanted.place,
                         "cannot reshape {} to {}: -1 must come to a whole multiple of 'batch'",
                         describe(x.shape()), written);
      *open = batchTimes(*open);
    }
  }
  checkShape(wanted.place, shape);
  if (staticElements(shape) != elements || hasBatch(shape) != hasBatch(x.shape()))
    throw ModelError(wanted.place, "cannot reshape {} to {}: the numbers of elements differ",
                     describe(x.shape()), written);
  return reshapeAroundBatch(call, x, shape);
}

Term buildFlatten(Call &call) {
  Expr x = call.tensor("x");
  int64_t start = call.term("start").axis(x.rank());
  ArrayRef<int64_t> merged = x.shape().drop_front(start);
  Shape shape(x.shape().take_front(start));
  int64_t elements = staticElements(merged);
  shape.push_back(hasBatch(merged) ? batchTimes(elements) : elements);
  return reshapeAroundBatch(call, x, shape);
}

Term buildTranspose(Call &call) {
  Expr x = call.tensor("x");
  Shape axes = axesOf(x);
  int64_t a = call.term("a").axis(x.rank()), b = call.term("b").axis(x.rank());
  std::swap(axes[a], axes[b]);
  return permute(x, axes);
}

Term buildPermute(Call &call) {
  Expr x = call.tensor("x");
  const Term &order = call.term("axes");
  Shape axes;
  for (const Term &axis : order.list("'axes'"))
    axes.push_back(axis.axis(x.rank()));
  if (std::ssize(axes) != x.rank() || !std::ranges::is_permutation(axes, axesOf(x)))
    throw ModelError(order.place, "'axes' must list each axis of {} once", describe(x.shape()));
  return permute(x, axes);
}

Term buildExpand(Call &call) {
  Expr x = call.tensor("x");
  const Term &wanted = call.term("shape");
  const Term::List &sizes = wanted.list("a shape");
  Shape shape;
  for (const Term &size : sizes) {
    int64_t axis = x.rank() - std::ssize(sizes) + std::ssize(shape);
    shape.push_back(axis >= 0 && isMinusOne(size) ? x.shape()[axis] : size.size("a size"));
  }
  if (nn::broadcastShapes(x.shape(), shape) != shape)
    throw ModelError(wanted.place, "cannot expand {} to {}: only a size of 1 can grow",
                     describe(x.shape()), describe(shape));
  return expand(x, shape);
}

Term buildFlip(Call &call) {
  Expr x = call.tensor("x");
  for (int64_t axis : readAxes(call.term("axis"), x.rank()))
    if (int64_t size = call.staticSize(x, axis); size > 1)
      x = slice(x, axis, size - 1, size, -1);
  return x;
}

bool canHold(Expr x, Number value) {
  if (isFloat(x))
    return true;
  bool isSigned = x.element().isInteger(32);
  double most = isSigned ? INT32_MAX : isBoolean(x) ? 1 : UINT8_MAX;
  return value.isWhole() && value.value >= (isSigned ? INT32_MIN : 0) && value.value <= most;
}

Term buildPad(Call &call) {
  Expr x = call.tensor("x");
  const Term &widths = call.term("widths");
  int64_t axis = x.rank() - std::ssize(widths.list("'widths'"));
  if (axis < 0)
    throw ModelError(widths.place, "these are more pairs than a tensor of shape {} has axes",
                     describe(x.shape()));
  Number fill = call.term("value").constant("'value'");
  if (!canHold(x, fill))
    throw ModelError(call.term("value").place,
                     "the tensor's type cannot hold {}; use cast(x, f32) first",
                     describe(fill.value));
  for (const Term &pair : *widths.ifList()) {
    if (!pair.ifList() || pair.ifList()->size() != 2)
      throw ModelError(pair.place, "'pad' takes a pair for each trailing axis: [[before, after]]");
    int64_t before = pair.ifList()->front().integer("padding", 0, kMaxElements);
    int64_t after = pair.ifList()->back().integer("padding", 0, kMaxElements);
    if (before + after > 0) {
      call.staticSize(x, axis);
      x = pad(x, axis, before, after, fill.value);
    }
    ++axis;
  }
  return x;
}

SmallVector<Expr> readParts(Call &call) {
  const Term &parts = call.term("parts");
  if (parts.list(formatText("the first argument of '{}'", call.name())).empty())
    throw ModelError(parts.place, "'{}' needs at least one tensor", call.name());
  return unify(call.trace(), *parts.ifList());
}

// Requires that the parts agree on every axis but `free`.
void checkParts(Call &call, ArrayRef<Expr> parts, std::optional<int64_t> free) {
  Expr first = parts.front();
  for (auto [part, term] : llvm::zip(parts, *call.term("parts").ifList())) {
    Shape shape(part.shape());
    if (free && part.rank() == first.rank()) {
      call.staticSize(part, *free);
      shape[*free] = first.shape()[*free];
    }
    if (ArrayRef(shape) != first.shape())
      throw ModelError(term.place, "cannot {} the shapes {} and {}: they must be equal{}",
                       call.name(), describe(first.shape()), describe(part.shape()),
                       free ? formatText(" but for axis {}", *free) : "");
  }
}

Term buildConcat(Call &call) {
  SmallVector<Expr> parts = readParts(call);
  int64_t axis = call.term("axis").axis(parts.front().rank());
  checkParts(call, parts, axis);
  return nn::concat(parts, axis);
}

Term buildStack(Call &call) {
  SmallVector<Expr> parts = readParts(call);
  checkParts(call, parts, std::nullopt);
  return stack(parts, call.term("axis").axis(parts.front().rank() + 1));
}

Term buildPixelShuffle(Call &call) {
  Expr x = call.tensor("x");
  int64_t scale = call.count("scale");
  if (x.rank() != 4 || hasBatch(x.shape().drop_front()) || x.shape()[1] % (scale * scale) != 0)
    throw ModelError(call.place(),
                     "'pixel_shuffle' needs [batch, channels, height, width] with channels a "
                     "multiple of {}, but is given {}",
                     scale * scale, describe(x.shape()));
  int64_t images = x.shape()[0], channels = x.shape()[1] / (scale * scale);
  int64_t height = x.shape()[2], width = x.shape()[3];
  Expr cells = reshape(x, {images, channels, scale, scale, height, width});
  return reshape(permute(cells, {0, 1, 4, 2, 5, 3}),
                 {images, channels, height * scale, width * scale});
}

Term buildShape(Call &call) {
  Term::List sizes;
  for (int64_t size : call.tensor("x").shape()) {
    sizes.push_back(isBatchAxis(size) ? Term(BatchSize{staticFactor(size)})
                                      : Term(Number::integer(double(size))));
    sizes.back().place = call.place();
  }
  return sizes;
}

} // namespace

FunctionGroup shapeFunctions() {
  return {"shape",
          {
              {"reshape(x, shape)", "The same elements in another shape; one size may be -1",
               buildReshape},
              {"flatten(x, start=1)", "Merges the axes from `start` on", buildFlatten},
              {"transpose(x, a=-2, b=-1)", "Swaps two axes", buildTranspose},
              {"permute(x, axes)",
               "Reorders the axes: axis `i` of the result is axis `axes[i]` of `x`", buildPermute},
              {"expand(x, shape)", "Broadcasts to a shape; -1 keeps a size", buildExpand},
              {"flip(x, axis)", "Reverses along an axis, or a list of them", buildFlip},
              {"pad(x, widths, value=0)",
               "Extends the last axes with `value`; `widths` has a pair `[before, after]` for "
               "each, in the axes' own order",
               buildPad},
              {"concat(parts, axis=-1)", "Joins a list of tensors along an axis", buildConcat},
              {"stack(parts, axis=-1)", "Joins a list of tensors along a new axis", buildStack},
              {"pixel_shuffle(x, scale)",
               "Makes `[n, c * scale ** 2, h, w]` into `[n, c, h * scale, w * scale]`",
               buildPixelShuffle},
              {"shape(x)", "The sizes of `x`, as a list from which other shapes can be made",
               buildShape},
          }};
}

} // namespace nnc::frontend
