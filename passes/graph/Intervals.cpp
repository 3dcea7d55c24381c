#include "passes/graph/Intervals.h"

#include "llvm/ADT/TypeSwitch.h"

namespace nnc {
using nn::MapKind;

namespace {

constexpr int64_t kNoAxis = -1;

// Integers wrap, so a result that may not fit can be anything.
Interval spanning(std::initializer_list<int64_t> ends) {
  auto [least, most] = std::minmax(ends);
  return least >= INT32_MIN && most <= INT32_MAX ? Interval{least, most} : Interval{};
}

class Analysis {
public:
  explicit Analysis(int64_t position) : position(position) {}

  /// Of the elements at `position` on `axis`.
  Interval at(Value value, int64_t axis) {
    if (auto found = known.find({value, axis}); found != known.end())
      return found->second;
    Interval interval = compute(value, axis);
    return known[{value, axis}] = interval;
  }

private:
  Interval compute(Value value, int64_t axis);
  Interval ofConstant(nn::ConstantOp op, int64_t axis) const;
  Interval ofMap(nn::MapOp op, int64_t axis);

  int64_t position;
  DenseMap<std::pair<Value, int64_t>, Interval> known;
};

Interval Analysis::compute(Value value, int64_t axis) {
  RankedTensorType type = nn::typeOf(value);
  Type element = type.getElementType();
  if (!element.isInteger(32))
    return element.isInteger() ? Interval{0, (1 << element.getIntOrFloatBitWidth()) - 1}
                               : Interval{};
  return TypeSwitch<Operation *, Interval>(value.getDefiningOp())
      .Case([&](nn::ConstantOp op) { return ofConstant(op, axis); })
      .Case([&](nn::MapOp op) { return ofMap(op, axis); })
      .Case([&](nn::IotaOp) {
        return axis != kNoAxis
                   ? Interval{position, position}
                   : Interval{0, type.hasStaticShape() ? type.getDimSize(0) - 1 : INT32_MAX};
      })
      .Case([&](nn::BroadcastOp op) {
        const auto *kept = llvm::find(op.getAxes(), axis);
        return at(op.getInput(),
                  kept == op.getAxes().end() ? kNoAxis : kept - op.getAxes().begin());
      })
      .Case([&](nn::PermuteOp op) {
        return at(op.getInput(), axis == kNoAxis ? kNoAxis : op.getAxes()[axis]);
      })
      .Case([&](nn::ReshapeOp op) {
        ArrayRef<int64_t> from = nn::typeOf(op.getInput()).getShape();
        bool kept = axis != kNoAxis && axis == type.getRank() - 1 && !from.empty() &&
                    from.back() == type.getShape().back();
        return at(op.getInput(), kept ? std::ssize(from) - 1 : kNoAxis);
      })
      .Case([&](nn::SliceOp op) { return at(op.getInput(), kNoAxis); })
      .Default([](Operation *) { return Interval{}; });
}

Interval Analysis::ofConstant(nn::ConstantOp op, int64_t axis) const {
  auto values = cast<DenseElementsAttr>(op.getValue());
  if (values.isSplat())
    return spanning({values.getSplatValue<int32_t>()});
  ArrayRef<int64_t> shape = values.getType().getShape();
  int64_t stride = llvm::product_of(shape.drop_front(axis + 1));
  Interval interval{INT32_MAX, INT32_MIN};
  for (auto [number, value] : llvm::enumerate(values.getValues<int32_t>()))
    if (axis == kNoAxis || int64_t(number) / stride % shape[axis] == position)
      interval = interval.join({value, value});
  return interval;
}

Interval Analysis::ofMap(nn::MapOp op, int64_t axis) {
  Interval a = at(op.getInputs().front(), axis), b = at(op.getInputs().back(), axis);
  switch (op.getKind()) {
  case MapKind::Add:
    return spanning({a.least + b.least, a.most + b.most});
  case MapKind::Sub:
    return spanning({a.least - b.most, a.most - b.least});
  case MapKind::Mul:
    return spanning({a.least * b.least, a.least * b.most, a.most * b.least, a.most * b.most});
  case MapKind::Min:
    return {std::min(a.least, b.least), std::min(a.most, b.most)};
  case MapKind::Max:
    return {std::max(a.least, b.least), std::max(a.most, b.most)};
  case MapKind::Mod:
  case MapKind::UnsignedRem:
    return b.least > 0 ? Interval{0, b.most - 1} : Interval{};
  case MapKind::And:
    if (a.least < 0 && b.least < 0)
      return {};
    return {0, std::min(a.least < 0 ? INT32_MAX : a.most, b.least < 0 ? INT32_MAX : b.most)};
  case MapKind::Select:
    return b.join(at(op.getInputs()[1], axis));
  case MapKind::Cast:
    return a;
  default:
    return {};
  }
}

} // namespace

Interval intervalOf(Value integers, std::optional<int64_t> position) {
  return Analysis(position.value_or(0))
      .at(integers, position ? nn::typeOf(integers).getRank() - 1 : kNoAxis);
}

} // namespace nnc
