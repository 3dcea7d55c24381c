#include "compiler/frontend/onnx/Progression.h"

namespace nnc::frontend::onnx {
namespace {

using namespace nn;

class Analysis {
public:
  using Result = std::optional<Progression>;

  explicit Analysis(Folder &folder) : folder(folder) {}

  Result visit(Value value) {
    ArrayRef<int64_t> shape = typeOf(value).getShape();
    if (!typeOf(value).getElementType().isInteger(32) || visitsLeft-- <= 0)
      return std::nullopt;
    if (std::optional<Known> same = folder.repeatedIn(value))
      return Progression{*same->size(), SmallVector<Size>(shape.size())};
    Operation *op = value.getDefiningOp();
    if (isa<IotaOp>(op))
      return Progression{0, {1}};
    Result input = op->getNumOperands() > 0 ? visit(op->getOperand(0)) : std::nullopt;
    if (!input)
      return std::nullopt;
    if (auto function = dyn_cast<MapOp>(op))
      return combine(function, *input);

    ArrayRef<int64_t> before = typeOf(op->getOperand(0)).getShape();
    Shape from = axisRange(0, std::ssize(before)), to;
    if (auto view = dyn_cast<BroadcastOp>(op)) {
      to.assign(view.getAxes().begin(), view.getAxes().end());
    } else if (auto view = dyn_cast<PermuteOp>(op)) {
      to = inverted(view.getAxes());
    } else if (isa<ReshapeOp>(op) &&
               picked(before, longAxes(before)) == picked(shape, longAxes(shape))) {
      from = longAxes(before);
      to = longAxes(shape);
    } else {
      return std::nullopt;
    }
    Progression moved{input->first, SmallVector<Size>(shape.size())};
    for (auto [source, target] : llvm::zip_equal(from, to))
      moved.steps[target] = input->steps[source];
    return moved;
  }

private:
  Result combine(MapOp op, const Progression &a) {
    Result b = isMap(op, {MapKind::Add, MapKind::Sub, MapKind::Mul}) ? visit(op.getOperand(1))
                                                                     : std::nullopt;
    if (!b)
      return std::nullopt;
    if (op.getKind() != MapKind::Mul)
      return a + *b * (op.getKind() == MapKind::Add ? 1 : -1);
    auto isUniform = [](const Progression &x) {
      return llvm::all_of(x.steps, [](const Size &step) { return step == 0; });
    };
    return isUniform(*b) ? a * b->first : isUniform(a) ? *b * a.first : Result();
  }

  Folder &folder;
  int visitsLeft = 64;
};

} // namespace

Shape longAxes(ArrayRef<int64_t> shape) {
  return llvm::filter_to_vector(axisRange(0, std::ssize(shape)),
                                [&](int64_t axis) { return shape[axis] != 1; });
}

std::optional<Progression> Progression::of(Value value, Folder &folder) {
  std::optional<Progression> found = Analysis(folder).visit(value);
  auto fits = [](const Size &size) { return std::abs(size.tuned()) <= kMaxElements; };
  return found && fits(found->first) && llvm::all_of(found->steps, fits) ? found : std::nullopt;
}

Progression Progression::operator+(const Progression &other) const {
  Progression sum{first + other.first};
  for (auto [a, b] : llvm::zip_equal(steps, other.steps))
    sum.steps.push_back(a + b);
  return sum;
}

Progression Progression::operator*(const Size &factor) const {
  return {first * factor,
          llvm::map_to_vector(steps, [&](const Size &step) { return step * factor; })};
}

bool Progression::counts(int64_t axis) const {
  return first == 0 && llvm::all_of(llvm::enumerate(steps), [&](auto step) {
           return step.value() == (int64_t(step.index()) == axis);
         });
}

bool Progression::isNeverNegative() const {
  auto holds = [](const Size &size) { return RunTimeSizes::isAlwaysPositive(size + 1); };
  return holds(first) && llvm::all_of(steps, holds);
}

} // namespace nnc::frontend::onnx
