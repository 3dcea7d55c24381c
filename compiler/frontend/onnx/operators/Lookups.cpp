// Operators that read at computed positions.
#include "compiler/frontend/onnx/Importer.h"
#include "compiler/frontend/onnx/Progression.h"
#include "compiler/frontend/onnx/operators/Common.h"
#include "layers/Indexing.h"
#include "layers/Views.h"

namespace nnc::frontend::onnx {
namespace {

Shape spliced(ArrayRef<int64_t> shape, int64_t axis, int64_t span, ArrayRef<int64_t> sizes) {
  return llvm::to_vector(
      llvm::concat<const int64_t>(shape.take_front(axis), sizes, shape.drop_front(axis + span)));
}

/// What a lookup along `axis` gives at `indices` of this shape, as a view; null unless they count
/// through consecutive elements.
Expr viewAt(Call &call, Tensor x, int64_t axis, const Progression &indices,
            ArrayRef<int64_t> shape) {
  Shape varying = llvm::filter_to_vector(nn::axisRange(0, std::ssize(shape)),
                                         [&](int64_t each) { return indices.steps[each] != 0; });
  Shape order = varying;
  llvm::sort(order, [&](int64_t a, int64_t b) {
    return std::pair(indices.steps[a].tuned(), b) > std::pair(indices.steps[b].tuned(), a);
  });
  Size count = 1, size = x.shape[axis];
  for (int64_t each : llvm::reverse(order)) {
    if (indices.steps[each] != count)
      return {};
    count = count * shape[each];
  }
  if (!indices.isNeverNegative())
    return {};
  if (count != size) {
    if (isBatchAxis(size.dim()) || isBatchAxis(count.dim()) || isBatchAxis(indices.first.dim()))
      return {};
    call.trace().needAtMost(call.place, "the number of rows that it reads", indices.first + count,
                            size);
    x = slice(x.expr, axis, indices.first, count.dim());
  } else if (indices.first != 0) {
    return {};
  }
  Expr y = reshaped(call, x, spliced(x.shape, axis, 1, nn::picked(shape, order))).expr;
  Shape sorted = layers::axesOf(y), apart(shape.size(), 1);
  for (auto [position, each] : llvm::enumerate(varying)) {
    sorted[axis + position] = axis + (llvm::find(order, each) - order.begin());
    apart[each] = shape[each];
  }
  y = reshape(permute(y, sorted), spliced(x.shape, axis, 1, apart));
  return expand(y, spliced(x.shape, axis, 1, shape));
}

Results buildGather(Call &call) {
  const Tensor &x = call.tensor(0);
  int64_t axis = call.axis(call.integer("axis", 0), x.rank());
  Shape shape = spliced(x.shape, axis, 1, call.tensor(1).shape);
  call.require(layers::checkShape(shape));
  if (llvm::is_contained(shape, 0))
    return Tensor::empty(shape, x.element);
  Expr table = call.any(0), indices = call.integers(1);
  Size size = x.shape[axis];
  std::optional<Progression> counts = Progression::of(indices.value(), call.importer.certain);
  if (counts && counts->first.constant() && *counts->first.constant() < 0 &&
      llvm::all_of(counts->steps, [](const Size &step) { return step == 0; }))
    counts->first = counts->first + size;
  if (Expr view = counts ? viewAt(call, x, axis, *counts, indices.shape()) : Expr())
    return view;
  if (indices.rank() == 0 && counts) {
    if (!call.isAtMost(0, counts->first) || !call.isAtMost(counts->first + 1, size))
      call.refuse("its index {} is outside an axis of {}", counts->first.describe(),
                  size.describe());
    return reshaped(call, slice(table, axis, counts->first, 1), shape);
  }
  return takeAlong(table, wrapped(indices, sizeAlong(table, axis)), axis);
}

Results buildGatherElements(Call &call) {
  const Tensor &x = call.tensor(0);
  int64_t axis = call.axis(call.integer("axis", 0), x.rank());
  if (llvm::is_contained(call.tensor(1).shape, 0))
    return Tensor::empty(call.tensor(1).shape, x.element);
  Expr table = call.any(0), indices = call.integers(1);
  call.require(layers::checkSampleAxis(call.op(), table, axis));
  call.require(layers::checkGatherElements(table, indices, axis));
  if (std::optional<double> same = call.numberIn(table))
    return expand(table.scalar(*same), indices.shape());
  return layers::gatherElements(table, wrapped(indices, sizeAlong(table, axis)), axis);
}

/// The positions along the last axis of `indices`, without it.
SmallVector<Expr> columnsOf(Call &call, Expr indices) {
  int64_t last = indices.rank() - 1, count = fixedSize(call, indices, -1);
  auto join = indices.value().getDefiningOp<nn::ConcatOp>();
  bool isStacked = join && int64_t(join.getAxis()) == last && join.getNumOperands() == count;
  return llvm::map_to_vector(llvm::seq(count), [&](int64_t column) {
    Expr part =
        isStacked ? Expr(call.builder(), join.getOperand(column)) : slice(indices, last, column, 1);
    return reshape(part, indices.shape().drop_back());
  });
}

Results buildGatherND(Call &call) {
  Expr x = call.any(0), indices = call.integers(1);
  int64_t groups = call.integer("batch_dims", 0, 0), depth = fixedSize(call, indices, -1);
  ArrayRef<int64_t> places = indices.shape().drop_back();
  if (groups > std::ssize(places) || groups + depth > x.rank() ||
      places.take_front(groups) != x.shape().take_front(groups))
    call.refuse("indices of shape {} do not fit {}", describe(indices.shape()),
                describe(x.shape()));
  call.require(layers::checkShape(spliced(x.shape(), 0, groups + depth, places)));
  SmallVector<Expr> columns = columnsOf(call, indices);
  auto progressionOf = [&](Expr column) {
    return Progression::of(column.value(), call.importer.certain);
  };
  auto merged = [&] {
    int64_t span = std::ssize(columns);
    return reshaped(
        call, x,
        spliced(x.shape(), groups, span, Size::productOf(x.shape().slice(groups, span)).dim()));
  };

  std::optional<Progression> counts = Progression{0, SmallVector<Size>(places.size())};
  for (auto [column, size] : llvm::zip(columns, x.shape().drop_front(groups)))
    if (std::optional<Progression> each = progressionOf(column);
        counts && each && each->isNeverNegative())
      counts = *counts * size + *each;
    else
      counts.reset();
  if (Expr view = counts && groups == 0 ? viewAt(call, merged(), 0, *counts, places) : Expr())
    return view;

  // In `x[arange(batch), i]`, each row looks only into itself.
  while (columns.size() > 1 && groups < std::ssize(places) && places[groups] == x.shape()[groups] &&
         progressionOf(columns.front()) && progressionOf(columns.front())->counts(groups)) {
    columns.erase(columns.begin());
    ++groups;
  }
  Expr flat = indices.scalar(0);
  for (auto [position, column] : llvm::enumerate(columns)) {
    Expr size = sizeAlong(x, groups + int64_t(position));
    flat = flat * size + wrapped(column, size);
  }
  Expr table = merged().expr;
  if (groups == 0)
    return takeAlong(table, flat, 0);
  call.require(layers::checkSampleAxis(call.op(), table, groups));
  return gather(table, flat, groups);
}

Results buildReverseSequence(Call &call) {
  Expr x = call.any(0), lengths = call.integers(1);
  int64_t time = call.axis(call.integer("time_axis", 0), x.rank());
  int64_t rows = call.axis(call.integer("batch_axis", 1), x.rank());
  if (time == rows || lengths.shape() != ArrayRef(x.shape()[rows]))
    call.refuse("it needs a length for each sequence");
  call.require(layers::checkSampleAxis(call.op(), x, time));
  Expr position = positionsAlong(x, time), length = alongAxis(lengths, rows, x.rank());
  Expr source = select(position < length, length - 1 - position, position);
  return layers::gatherElements(x, expand(source, x.shape()), time);
}

} // namespace

Operators lookupOperators() {
  return {
      {"Gather", buildGather},
      {"GatherElements", buildGatherElements},
      {"GatherND", buildGatherND},
      {"ReverseSequence", buildReverseSequence},
  };
}

} // namespace nnc::frontend::onnx
