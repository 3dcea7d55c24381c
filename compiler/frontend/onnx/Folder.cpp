#include "compiler/frontend/onnx/Folder.h"

#include "dialects/nn/Evaluate.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "llvm/Support/SaveAndRestore.h"

#include <numeric>

namespace nnc::frontend::onnx {
namespace {

using namespace nn;

constexpr int64_t kMostElements = 128, kMostDenominator = 1000;
constexpr int kMostDepth = 400;
constexpr size_t kLongestFormula = 200;

ArrayRef<int64_t> shapeOf(Value value) { return typeOf(value).getShape(); }

std::optional<Known> fraction(Size above, int64_t below) {
  if (std::optional<Size> whole = above.exactlyOver(below)) {
    above = *whole;
    below = 1;
  }
  if (std::optional<int64_t> number = above.constant())
    return Known{double(*number) / double(below)};
  if (below > kMostDenominator || std::abs(above.tuned()) > INT32_MAX ||
      above.describe().size() > kLongestFormula)
    return std::nullopt;
  return Known{.formula = above, .denominator = below};
}

/// With a number as a formula too, if it is a simple fraction but for the rounding of f32.
std::optional<Known> asFraction(const Known &x) {
  if (x.formula)
    return x;
  for (int64_t below = 1; below <= kMostDenominator && std::abs(x.number) <= 0x1p31; ++below)
    if (double above = std::round(x.number * double(below));
        float(above / double(below)) == float(x.number))
      return Known{.formula = int64_t(above), .denominator = below};
  return std::nullopt;
}

/// Which operand of a view an element comes from, and from where in it.
std::pair<size_t, Shape> sourceOf(Operation *view, Shape at) {
  size_t operand = 0;
  if (auto op = dyn_cast<BroadcastOp>(view))
    at = picked(at, op.getAxes());
  if (auto op = dyn_cast<PermuteOp>(view))
    at = picked(at, inverted(op.getAxes()));
  if (auto op = dyn_cast<SliceOp>(view))
    at[op.getAxis()] = int64_t(op.getStart()) + at[op.getAxis()] * op.getStep();
  if (auto op = dyn_cast<ConcatOp>(view))
    while (at[op.getAxis()] >= shapeOf(op.getOperand(operand))[op.getAxis()])
      at[op.getAxis()] -= shapeOf(op.getOperand(operand++))[op.getAxis()];
  return {operand, at};
}

} // namespace

std::optional<Size> Known::size() const {
  if (formula)
    return denominator == 1 ? formula : std::nullopt;
  if (number != std::trunc(number) || std::abs(number) > 0x1p31)
    return std::nullopt;
  return Size(int64_t(number));
}

std::optional<SmallVector<Known>> Folder::elementsOf(Expr x) {
  const Elements *elements = fold(x.value());
  if (!elements || !llvm::all_of(*elements, std::mem_fn(&Element::has_value)))
    return std::nullopt;
  return llvm::map_to_vector(*elements, [](const Element &each) { return *each; });
}

std::optional<Known> Folder::repeatedIn(Value value) {
  while (isa<BroadcastOp, ReshapeOp, PermuteOp, SliceOp>(value.getDefiningOp()) &&
         Size::productOf(shapeOf(value)) != 1)
    value = value.getDefiningOp()->getOperand(0);
  const Elements *elements = Size::productOf(shapeOf(value)) == 1 ? fold(value) : nullptr;
  return elements ? elements->front() : std::nullopt;
}

std::optional<bool> Folder::isAtMost(const Size &a, const Size &b) {
  if (RunTimeSizes::isAlwaysPositive(b - a + 1))
    return true;
  if (RunTimeSizes::isAlwaysPositive(a - b))
    return false;
  if (!assumes || isBatchAxis((b - a).dim()))
    return std::nullopt;
  bool holds = a.tuned() <= b.tuned();
  const Size &less = holds ? a : b, most = holds ? b : a - 1;
  trace.needAtLeastOne(most - less + 1,
                       less.constant()
                           ? formatText("{} must be at least {}", most.describe(), less.describe())
                           : formatText("{} must be at most {}", less.describe(), most.describe()));
  return holds;
}

const Folder::Elements *Folder::fold(Value value) {
  if (auto found = folded.find(value); found != folded.end())
    return found->second.get();
  llvm::SaveAndRestore deeper(depth, depth + 1);
  Operation *op = value.getDefiningOp();
  SmallVector<const Elements *> operands;
  bool isKnown =
      isStatic(value) && staticElements(shapeOf(value)) <= kMostElements && depth < kMostDepth &&
      llvm::all_of(
          op->getOperands(),
          [&](Value operand) { return operands.emplace_back(fold(operand)) != nullptr; });
  auto elements = isKnown ? std::make_unique<Elements>(compute(op, operands)) : nullptr;
  return (folded[value] = std::move(elements)).get();
}

Folder::Elements Folder::compute(Operation *op, ArrayRef<const Elements *> operands) {
  Value result = op->getResult(0);
  Shape strides = computeStrides(shapeOf(result));
  auto elementAt = [&](int64_t index) -> Element {
    return llvm::TypeSwitch<Operation *, Element>(op)
        .Case([&](ConstantOp constant) {
          return Known{numberOf(constant.getValue().getValues<mlir::Attribute>()[index])};
        })
        .Case([&](IotaOp) { return Known{double(index)}; })
        .Case([](SizeOfOp size) { return fraction(int64_t(size.getSize()), 1); })
        .Case([&](ReadOp read) {
          nn::GlobalOp global = trace.program.globals.lookup(read.getGlobal());
          bool isBatch = global.getRole() == Role::Control && global.getLabel() == "batch";
          return isBatch ? fraction(kBatch, 1) : std::nullopt;
        })
        .Case<ReshapeOp, DetachOp>([&](auto) { return (*operands.front())[index]; })
        .Case<BroadcastOp, PermuteOp, SliceOp, ConcatOp>([&](auto) {
          auto [operand, at] = sourceOf(op, delinearize(index, strides));
          return (
              *operands[operand])[linearize(at, computeStrides(shapeOf(op->getOperand(operand))))];
        })
        .Case([&](MapOp function) {
          return apply(function, llvm::map_to_vector(operands, [&](const Elements *each) {
                         return (*each)[index];
                       }));
        })
        .Case([&](GatherOp lookup) -> Element {
          const Element &row = (*operands[1])[index % operands[1]->size()];
          bool isInList = shapeOf(lookup.getTable()).size() == 1 && row && !row->formula &&
                          row->number >= 0 && row->number < double(operands[0]->size());
          return isInList ? (*operands[0])[size_t(row->number)] : std::nullopt;
        })
        .Default(std::nullopt);
  };
  return llvm::map_to_vector<0>(llvm::seq(staticElements(shapeOf(result))), elementAt);
}

Folder::Element Folder::apply(MapOp op, ArrayRef<Element> operands) {
  if (op.getKind() == MapKind::Select)
    return operands[0] ? operands[operands[0]->number != 0 ? 1 : 2] : std::nullopt;
  if (!llvm::all_of(operands, std::mem_fn(&Element::has_value)))
    return std::nullopt;
  if (llvm::none_of(operands, [](const Element &each) { return each->formula.has_value(); })) {
    double number = evaluate(
        op, llvm::map_to_vector(operands, [](const Element &each) { return each->number; }));
    return Known{typeOf(op).getElementType().isF32() ? double(float(number)) : number};
  }
  Element a = asFraction(*operands.front()), b = asFraction(*operands.back());
  return a && b ? applyToFormulas(op, *a, *b) : std::nullopt;
}

Folder::Element Folder::applyToFormulas(MapOp op, const Known &a, const Known &b) {
  // Both over one denominator.
  int64_t below = std::lcm(a.denominator, b.denominator);
  Size x = *a.formula * (below / a.denominator), y = *b.formula * (below / b.denominator);
  auto truth = [](std::optional<bool> holds, bool wanted) -> Element {
    return holds ? Element({double(*holds == wanted)}) : std::nullopt;
  };
  auto either = [&](std::optional<bool> holds, const Size &then, const Size &otherwise) {
    return holds ? fraction(*holds ? then : otherwise, below) : std::nullopt;
  };
  auto areEqual = [&]() -> std::optional<bool> {
    std::optional<bool> first = x.tuned() <= y.tuned() ? isAtMost(y, x) : isAtMost(x, y);
    return first == true ? isAtMost(x, y) : first;
  };
  auto floorOf = [&]() -> std::optional<Size> {
    int64_t divisor = y.constant().value_or(0);
    return divisor == 0 ? x.exactlyOver(y) : x * (divisor < 0 ? -1 : 1) / std::abs(divisor);
  };

  using enum MapKind;
  switch (op.getKind()) {
  case Add:
    return fraction(x + y, below);
  case Sub:
    return fraction(x - y, below);
  case Neg:
    return fraction(Size() - x, below);
  case Mul:
    return fraction(*a.formula * *b.formula, a.denominator * b.denominator);
  case Div:
    if (y.constant() > 0)
      return fraction(x, *y.constant());
    return x.exactlyOver(y) ? fraction(*x.exactlyOver(y), 1) : std::nullopt;
  case FloorDiv:
    return floorOf() ? fraction(*floorOf(), 1) : std::nullopt;
  case Mod:
    return floorOf() ? fraction(x - *floorOf() * y, below) : std::nullopt;
  case Floor:
    return fraction(x / below, 1);
  case Ceil:
    return fraction((x + (below - 1)) / below, 1);
  case Cast:
    if (typeOf(op).getElementType().isF32() ||
        (typeOf(op).getElementType().isInteger(32) && below == 1))
      return a;
    return typeOf(op).getElementType().isInteger(32) && isAtMost(0, x) == true
               ? fraction(x / below, 1)
               : std::nullopt;
  case Abs:
    return either(isAtMost(0, x), x, Size() - x);
  case Min:
    return either(isAtMost(x, y), x, y);
  case Max:
    return either(isAtMost(y, x), x, y);
  case Le:
  case Gt:
    return truth(isAtMost(x, y), op.getKind() == Le);
  case Ge:
  case Lt:
    return truth(isAtMost(y, x), op.getKind() == Ge);
  case Eq:
  case Ne:
    return truth(areEqual(), op.getKind() == Eq);
  default:
    return std::nullopt;
  }
}

} // namespace nnc::frontend::onnx
