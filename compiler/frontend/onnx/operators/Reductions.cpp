// Operators that combine, order or accumulate the elements along axes.
#include "layers/Reductions.h"
#include "compiler/frontend/onnx/operators/Common.h"
#include "dialects/nn/RunningSums.h"
#include "layers/Elementwise.h"
#include "layers/Indexing.h"
#include "layers/Sorting.h"
#include "layers/Vectors.h"
#include "layers/Views.h"

namespace nnc::frontend::onnx {
namespace {

using Reduce = std::function<Expr(Call &, Expr, ArrayRef<int64_t>)>;
using OnAxes = function_ref<Expr(ArrayRef<int64_t>)>;

/// For axes that only the device knows: builds `formula` for each choice of them that gives a
/// result of `shape`, and selects.
Expr overAnyAxes(Call &call, size_t input, int64_t rank, ArrayRef<int64_t> shape, OnAxes formula) {
  Expr axes = call.integers(input), y;
  Expr chosen =
      reduceAll(ReduceKind::Sum, axes.scalar(1) << wrapped(axes, axes.scalar(double(rank))));
  for (unsigned set = 1; set < 1U << rank; ++set) {
    if (llvm::popcount(set) != staticElements(axes.shape()))
      continue;
    Expr each = formula(llvm::filter_to_vector(nn::axisRange(0, rank),
                                               [&](int64_t axis) { return set >> axis & 1; }));
    if (each.shape() == shape)
      y = y ? layers::where(chosen == set, each, y) : each;
  }
  if (!y)
    call.refuse("no choice of axes gives the shape {}", describe(shape));
  return y;
}

Expr nearestOf(Call &call, Type element, double number) {
  Expr x = nn::scalar(call.builder(), call.builder().getF32Type(), number);
  return element.isInteger(1) ? x > 0 : convert(x, element);
}

/// `ofNothing` is the result for no elements.
Build reduction(const Reduce &reduce, double ofNothing, bool takesIntegers = true) {
  return [=](Call &call) -> Results {
    call.asInput("axes", 1);
    const Tensor &x = call.tensor(0);
    bool keepsAxes = call.flag("keepdims", true), needsAxes = call.flag("noop_with_empty_axes");
    std::optional<Shape> given = call.constants(1);
    Shape axes = given ? call.axes(*given, x.rank()) : Shape();
    if (axes.empty() && !needsAxes)
      axes = nn::axisRange(0, x.rank());
    llvm::sort(axes);
    if (!x.expr) {
      Shape shape = keepsAxes ? x.shape : nn::picked(x.shape, nn::otherAxes(x.rank(), axes));
      for (int64_t axis : keepsAxes ? axes : Shape())
        shape[axis] = 1;
      shape = given ? shape : call.declaredShape(1);
      return llvm::is_contained(shape, 0) ? Tensor::empty(shape, x.element)
                                          : expand(nearestOf(call, x.element, ofNothing), shape);
    }
    Expr terms = takesIntegers ? widen(x.expr) : call.floats(0);
    auto over = [&](ArrayRef<int64_t> some) {
      Expr y = reduce(call, terms, some);
      y = x.element.isInteger(1) ? y != 0 : convert(y, x.element);
      return keepsAxes ? layers::keepAxes(y, terms, some) : y;
    };
    return given ? over(axes) : overAnyAxes(call, 1, x.rank(), call.declaredShape(1), over);
  };
}

Reduce sumOf(Expr (*term)(Expr), Expr (*finish)(Expr) = nullptr) {
  return [=](Call &, Expr x, ArrayRef<int64_t> axes) {
    Expr total = reduce(ReduceKind::Sum, term ? term(x) : x, axes);
    return finish ? finish(total) : total;
  };
}

Reduce extreme(ReduceKind kind) {
  return [=](Call &, Expr x, ArrayRef<int64_t> axes) { return reduce(kind, x, axes); };
}

Build positionOf(ReduceKind kind) {
  return [=](Call &call) {
    Expr x = widen(call.any(0));
    int64_t axis = call.axis(call.integer("axis", 0), x.rank());
    Expr y =
        call.flag("select_last_index")
            ? sizeAlong(x, axis) - 1 - layers::positionOfExtreme(kind, layers::flip(x, axis), axis)
            : layers::positionOfExtreme(kind, x, axis);
    return call.flag("keepdims", true) ? layers::keepAxes(y, x, axis) : y;
  };
}

Results buildTopK(Call &call) {
  call.asInput("k", 1);
  call.ignore({"sorted"});
  Expr x = call.any(0);
  int64_t axis = call.axis(call.integer("axis", -1), x.rank());
  call.require(layers::checkSampleAxis(call.op(), x, axis));
  Shape given = call.shapeFrom(1);
  int64_t count = call.sizes(1)                   ? (given.size() == 1 ? given[0] : 0)
                  : std::ssize(given) == x.rank() ? given[axis]
                                                  : 0;
  if (count == 0 || isBatchAxis(count))
    call.refuse("it needs one count from 1 up");
  call.trace().needAtMost(call.place, "its count", count, x.shape()[axis]);
  Expr positions = layers::sortedPositions(widen(x), axis, count, call.flag("largest", true));
  return Tensors{layers::gatherElements(x, positions, axis), positions};
}

/// Each element, combined with all before it, in steps that double.
Expr accumulate(Call &call, Expr x, int64_t axis, double neutral, Expr (*combine)(Expr, Expr)) {
  int64_t size = fixedSize(call, x, axis);
  for (int64_t reach = 1; reach < size; reach *= 2)
    x = combine(pad(slice(x, axis, 0, size - reach), axis, reach, 0, neutral), x);
  return x;
}

Results buildCumulative(Call &call) {
  Expr x = widen(call.any(0));
  bool isExclusive = call.flag("exclusive"), isReversed = call.flag("reverse");
  auto along = [&](ArrayRef<int64_t> axes) {
    int64_t axis = axes.front();
    Expr y = isReversed ? layers::flip(x, axis) : x;
    if (call.op() == "CumSum") {
      y = cumulativeSum(y, axis, isExclusive);
    } else {
      if (isExclusive)
        y = slice(pad(y, axis, 1, 0, 1), axis, 0, x.shape()[axis]);
      y = accumulate(call, y, axis, 1, [](Expr a, Expr b) { return a * b; });
    }
    return isReversed ? layers::flip(y, axis) : y;
  };
  std::optional<double> axis = call.numberIn(toInteger(call.scalar(1)));
  return axis ? along(call.axis(int64_t(*axis), x.rank()))
              : overAnyAxes(call, 1, x.rank(), x.shape(), along);
}

Expr logAddExp(Expr a, Expr b) {
  Expr high = map(MapKind::Max, {a, b}), isInfinite = map(MapKind::Abs, high) == INFINITY;
  Expr gap = select(isInfinite, a.scalar(-INFINITY), map(MapKind::Min, {a, b}) - high);
  return high + map(MapKind::Log1p, map(MapKind::Exp, gap));
}

Expr magnitudeOf(Expr x) { return map(MapKind::Abs, x); }
Expr squareOf(Expr x) { return x * x; }
Expr logOf(Expr x) { return map(MapKind::Log, x); }

} // namespace

Operators reductionOperators() {
  using Axes = ArrayRef<int64_t>;
  return {
      {"ReduceSum", reduction(sumOf(nullptr), 0)},
      {"ReduceL1", reduction(sumOf(magnitudeOf), 0)},
      {"ReduceSumSquare", reduction(sumOf(squareOf), 0)},
      {"ReduceLogSum", reduction(sumOf(nullptr, logOf), -INFINITY, false)},
      {"ReduceMax", reduction(extreme(ReduceKind::Max), -INFINITY)},
      {"ReduceMin", reduction(extreme(ReduceKind::Min), INFINITY)},
      {"ReduceMean",
       reduction([](Call &call, Expr x, Axes axes) { return layers::mean(call.trace(), x, axes); },
                 NAN, false)},
      {"ReduceL2",
       reduction([](Call &, Expr x, Axes axes) { return layers::vectorNorm(x, axes, 2); }, 0,
                 false)},
      {"ReduceProd",
       reduction([](Call &, Expr x, Axes axes) { return layers::product(x, axes); }, 1)},
      {"ReduceLogSumExp",
       reduction([](Call &, Expr x, Axes axes) { return layers::logSumExp(x, axes); }, -INFINITY,
                 false)},
      {"ArgMax", positionOf(ReduceKind::Max)},
      {"ArgMin", positionOf(ReduceKind::Min)},
      {"TopK", buildTopK},
      {"CumSum", buildCumulative},
      {"CumProd", buildCumulative},
      {"LogCumSumExp",
       [](Call &call) {
         Expr x = call.floats(0);
         return accumulate(call, x, call.axis(call.integer("axis", 0), x.rank()), -INFINITY,
                           logAddExp);
       }},
  };
}

} // namespace nnc::frontend::onnx
