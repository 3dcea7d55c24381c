#include "passes/graph/flatten/Moves.h"

#include "dialects/nn/Evaluate.h"

#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/SaveAndRestore.h"

#include <bit>

namespace nnc::flatten_sizes {
using namespace nn;
namespace {

/// Axes of a reshape's operand and of its result that hold the same elements. None has size 1.
struct Segment {
  Shape from, to;
};

SmallVector<Segment> segmentsOf(ReshapeOp op) {
  ArrayRef<int64_t> from = typeOf(op.getInput()).getShape(), to = typeOf(op).getShape();
  SmallVector<Segment> segments(1);
  for (size_t source = 0, target = 0; source < from.size(); ++source) {
    if (from[source] == 1)
      continue;
    segments.back().from.push_back(int64_t(source));
    Size before = Size::productOf(from.take_front(source + 1));
    size_t end = target;
    while (end <= to.size() && Size::productOf(to.take_front(end)) != before)
      ++end;
    if (end > to.size())
      continue;
    for (; target < end; ++target)
      if (to[target] != 1)
        segments.back().to.push_back(int64_t(target));
    segments.emplace_back();
  }
  segments.pop_back();
  return segments;
}

bool mixesStaticAndDynamic(ReshapeOp op) {
  return llvm::any_of(segmentsOf(op), [&](const Segment &segment) {
    Shape sizes = joined(picked(typeOf(op.getInput()).getShape(), segment.from),
                         picked(typeOf(op).getShape(), segment.to));
    return llvm::any_of(sizes, isDynamic) && !llvm::all_of(sizes, isDynamic);
  });
}

/// A position along one axis: that along an axis of the result, or else a computed one.
struct Coordinate {
  int64_t axis = -1;
  Expr computed;
};
using Coordinates = SmallVector<Coordinate>;

/// Where each element of the result comes from.
struct Source {
  Value value;
  Coordinates at;
  /// Null if no element is `fill`.
  Expr valid;
  double fill = 0;
};

/// All its tensors have the rank of the result's flat form, and size 1 where they do not vary.
class Mover {
public:
  Mover(ImplicitLocOpBuilder &builder, ArrayRef<int64_t> shape, function_ref<Expr(Value)> flatOf)
      : builder(builder), shape(shape), flat(flatShape(shape)), flatOf(flatOf) {}

  Expr run(Value value) {
    Source source{value};
    for (int64_t axis : llvm::seq(std::ssize(shape)))
      source.at.push_back({axis});
    return expand(fetch(source), flat);
  }

private:
  Expr integer(int64_t number) { return scalar(builder, builder.getI32Type(), double(number)); }

  /// Axis i of `x` becomes `axes[i]`, and the others get size 1.
  Expr placed(Expr x, ArrayRef<int64_t> axes) {
    Shape order = axisRange(0, x.rank()), spread(flat.size(), 1);
    llvm::sort(order, [&](int64_t a, int64_t b) { return axes[a] < axes[b]; });
    for (auto [axis, size] : llvm::zip_equal(axes, x.shape()))
      spread[axis] = size;
    return reshape(permute(x, order), spread);
  }

  Expr flatten(ArrayRef<Coordinate> at, ArrayRef<int64_t> sizes) {
    Expr position;
    for (auto [coordinate, size] : llvm::zip_equal(at, sizes))
      position =
          position ? position * sizeOf(builder, size) + valueOf(coordinate) : valueOf(coordinate);
    return position ? position : integer(0);
  }

  Coordinates unflatten(Expr position, ArrayRef<int64_t> sizes) {
    Coordinates at(sizes.size());
    for (size_t axis = sizes.size(); axis-- > 1;) {
      Expr size = sizeOf(builder, sizes[axis]);
      if (followsBatch(sizes[axis]))
        size = map(MapKind::Max, {size, integer(1)});
      Expr outer = map(MapKind::UnsignedDiv, {position, size});
      at[axis].computed = position - outer * size;
      position = outer;
    }
    if (!at.empty())
      at.front().computed = position;
    return at;
  }

  Expr valueOf(const Coordinate &coordinate) {
    if (coordinate.computed)
      return coordinate.computed;
    int64_t axis = flatAxis(shape, coordinate.axis);
    if (!isDynamic(flat[axis]))
      return placed(iota(builder, flat[axis]), axis);
    Shape dynamic = dynamicAxes(shape);
    if (alongRows.empty())
      alongRows = unflatten(placed(iota(builder, flat.front()), 0), picked(shape, dynamic));
    return alongRows[llvm::find(dynamic, coordinate.axis) - dynamic.begin()].computed;
  }

  static Coordinates pickedFrom(const Coordinates &at, ArrayRef<int64_t> axes) {
    return llvm::map_to_vector(axes, [&](int64_t axis) { return at[axis]; });
  }

  /// False if the source already has another fill.
  static bool adoptFill(Source &source, const APFloat &fill) {
    double number = fill.convertToDouble();
    if (source.valid && std::bit_cast<uint64_t>(number) != std::bit_cast<uint64_t>(source.fill))
      return false;
    source.fill = number;
    return true;
  }

  void require(Source &source, Expr position, const Size &count) {
    Expr inside = (position >= 0) & (position < sizeOf(builder, count));
    source.valid = source.valid ? source.valid & inside : inside;
  }

  void passReshape(ReshapeOp op, Source &source) {
    ArrayRef<int64_t> from = typeOf(op.getInput()).getShape();
    Coordinates at(from.size(), {.computed = integer(0)});
    for (const auto &[sources, targets] : segmentsOf(op)) {
      Coordinates part = pickedFrom(source.at, targets);
      if (sources.size() > 1 || targets.size() > 1)
        part =
            unflatten(flatten(part, picked(typeOf(op).getShape(), targets)), picked(from, sources));
      for (auto [axis, coordinate] : llvm::zip_equal(sources, part))
        at[axis] = coordinate;
    }
    source.at = at;
  }

  bool passShift(ShiftOp op, Source &source) {
    if (!adoptFill(source, op.getFill()))
      return false;
    Shift by = Shift::of(op);
    Expr position = valueOf(source.at[by.axis]) * double(by.stride) + double(by.offset) +
                    valueOf(source.at[by.tap]) * double(by.dilation);
    require(source, position, Size(typeOf(op.getInput()).getDimSize(by.axis)) * by.spacing);
    if (by.spacing != 1) {
      source.valid =
          source.valid & (map(MapKind::UnsignedRem, {position, integer(by.spacing)}) == 0);
      position = map(MapKind::UnsignedDiv, {position, integer(by.spacing)});
    }
    source.at[by.axis] = {.computed = position};
    return true;
  }

  bool passPick(PickOp op, Source &source) {
    if (!adoptFill(source, op.getFill()))
      return false;
    auto *first = source.at.begin() + op.getAxis(), *last = first + typeOf(op.getRows()).getRank();
    Expr row = fetchIndex({op.getRows(), Coordinates(first, last), source.valid});
    ArrayRef<int64_t> spanned = typeOf(op.getInput()).getShape().slice(op.getAxis(), op.getSpan());
    require(source, row, Size::productOf(spanned));
    Coordinates at = unflatten(row, spanned);
    source.at.insert(source.at.erase(first, last), at.begin(), at.end());
    return true;
  }

  /// Goes on to the operand of a view, if it can.
  bool pass(Source &source) {
    Operation *op = source.value.getDefiningOp();
    bool passed = TypeSwitch<Operation *, bool>(op)
                      .Case([&](PermuteOp view) {
                        source.at = pickedFrom(source.at, inverted(view.getAxes()));
                        return true;
                      })
                      .Case([&](BroadcastOp view) {
                        source.at = pickedFrom(source.at, view.getAxes());
                        return true;
                      })
                      .Case([&](ReshapeOp view) {
                        passReshape(view, source);
                        return true;
                      })
                      .Case([&](ShiftOp view) { return passShift(view, source); })
                      .Case([&](PickOp view) { return passPick(view, source); });
    if (passed)
      source.value = op->getOperand(0);
    return passed;
  }

  static bool isArithmetic(Operation *op) {
    return isa<MapOp>(op) && !isMap(op, {MapKind::Cast, MapKind::Bitcast});
  }

  static bool isShallow(Value value, int maps) {
    Operation *op = value.getDefiningOp();
    return !isArithmetic(op) || (maps > 0 && llvm::all_of(op->getOperands(), [&](Value input) {
                                   return isShallow(input, maps - 1);
                                 }));
  }

  // A few maps of iotas, as for a slice, are computed at the coordinates, and need no pick. A long
  // computation, as of a shuffle, is picked whole.
  Expr fetchIndex(Source source) {
    constexpr int kFewMaps = 6;
    Operation *op = source.value.getDefiningOp();
    if (isa<IotaOp>(op))
      return valueOf(source.at.front());
    // A number gets no fill, since it may be a divisor.
    if (Value number = repeatedScalar(source.value))
      return flatOf(number);
    if (!isArithmetic(op) || !isShallow(source.value, kFewMaps))
      return fetch(source);
    auto function = cast<MapOp>(op);
    return map(function.getKind(), llvm::map_to_vector(function.getInputs(), [&](Value input) {
                 return fetchIndex({input, source.at, source.valid});
               }));
  }

  static bool isMoved(Value value) { return movesRows(value.getDefiningOp()); }

  // A pick of the whole join would have to divide its row up again, for the moves behind it.
  Expr fetchParts(ConcatOp join, const Source &source) {
    int64_t axis = flatAxis(shape, source.at[join.getAxis()].axis);
    SmallVector<Expr> parts;
    for (Value input : join.getInputs()) {
      llvm::SaveAndRestore narrowed(flat[axis], typeOf(input).getDimSize(join.getAxis()));
      parts.push_back(expand(fetch({input, source.at, source.valid, source.fill}), flat));
    }
    return concat(parts, axis);
  }

  bool keepsLastAxis(const Source &source) const {
    return llvm::any_of(source.at, [&](const Coordinate &coordinate) {
      return !coordinate.computed && coordinate.axis == std::ssize(shape) - 1;
    });
  }

  // Windows stop at a picture whose channels lie apart, as in a host's. It is then transposed once,
  // and each tap reads a whole pixel.
  void passMoves(Source &source) {
    std::optional<Source> picture;
    for (bool hasShifted = false; isMoved(source.value);) {
      Operation *op = source.value.getDefiningOp();
      if (!pass(source))
        break;
      hasShifted |= isa<ShiftOp>(op);
      if (hasShifted && !picture && isa<BroadcastOp>(op) && !isDynamic(shape.back()) &&
          shape.back() > 1 && keepsLastAxis(source))
        picture = source;
    }
    if (picture && !source.at.empty() && !keepsLastAxis(source))
      source = *picture;
  }

  Expr fetch(Source source) {
    passMoves(source);
    // What repeats one number needs no rows.
    if (source.at.empty()) {
      Expr number = flatOf(source.value);
      return source.valid ? select(source.valid, number, number.scalar(source.fill)) : number;
    }
    ArrayRef<int64_t> sizes = typeOf(source.value).getShape();
    SmallVector<Expr> computed{source.valid};
    for (const Coordinate &coordinate : source.at)
      computed.push_back(coordinate.computed);
    auto isIndexed = [&](const Coordinate &coordinate) {
      return coordinate.computed || llvm::any_of(computed, [&](Expr x) {
               return x && x.rank() > 0 && x.shape()[flatAxis(shape, coordinate.axis)] != 1;
             });
    };

    if (auto join = source.value.getDefiningOp<ConcatOp>();
        join && llvm::any_of(join.getInputs(), isMoved) && !isDynamic(sizes[join.getAxis()]) &&
        !isIndexed(source.at[join.getAxis()]))
      return fetchParts(join, source);

    // The axes of the source that its rows run through, and the others.
    Shape dynamic = dynamicAxes(sizes), indexed = dynamic, spanned(!dynamic.empty(), 0), rest,
          targets;
    for (int64_t axis : staticAxes(sizes)) {
      if (isIndexed(source.at[axis])) {
        indexed.push_back(axis);
        spanned.push_back(flatAxis(sizes, axis));
      } else {
        rest.push_back(flatAxis(sizes, axis));
        targets.push_back(flatAxis(shape, source.at[axis].axis));
      }
    }
    Expr table = permute(flatOf(source.value), joined(spanned, rest));
    Coordinates at = pickedFrom(source.at, indexed);
    Shape origins = llvm::map_to_vector(at, [](const Coordinate &each) { return each.axis; });
    if (!source.valid && indexed == dynamic && (at.empty() || origins == dynamicAxes(shape)))
      return placed(table, joined(spanned, targets));

    Expr rows = flatten(at, picked(sizes, indexed));
    if (source.valid)
      rows = select(source.valid, rows, integer(-1));
    Shape varying = llvm::filter_to_vector(axisRange(0, rows.rank()),
                                           [&](int64_t axis) { return rows.shape()[axis] != 1; });
    rows = reshape(rows, picked(rows.shape(), varying));
    Shape result = joined(rows.shape(), table.shape().drop_front(spanned.size()));
    return placed(
        {builder, PickOp::create(builder, table.type().clone(result), table.value(), rows.value(),
                                 nullptr, 0, spanned.size(), APFloat(source.fill))},
        joined(varying, targets));
  }

  ImplicitLocOpBuilder &builder;
  ArrayRef<int64_t> shape;
  Shape flat;
  function_ref<Expr(Value)> flatOf;
  /// For the result's dynamic axes, once they are needed.
  Coordinates alongRows;
};

} // namespace

bool movesRows(Operation *op) {
  auto isRunTimeAt = [](Value value) { return hasRunTimeSize(typeOf(value).getShape()); };
  return TypeSwitch<Operation *, bool>(op)
      .Case([](PickOp) { return true; })
      .Case<PermuteOp, BroadcastOp>([&](auto view) { return isRunTimeAt(view); })
      .Case([](ShiftOp view) { return isRunTime(typeOf(view).getDimSize(view.getAxis())); })
      .Case([&](ReshapeOp view) {
        return (isRunTimeAt(view) || isRunTimeAt(view.getInput())) && mixesStaticAndDynamic(view);
      })
      .Default(false);
}

Expr flattenMove(ImplicitLocOpBuilder &builder, Value value, function_ref<Expr(Value)> flatOf) {
  return Mover(builder, typeOf(value).getShape(), flatOf).run(value);
}

} // namespace nnc::flatten_sizes
