#include "passes/analysis/Intervals.h"

#include "llvm/ADT/TypeSwitch.h"

namespace nnc {
using nn::MapKind;

namespace {

Interval spanning(std::initializer_list<int64_t> ends) {
  auto [least, most] = std::minmax(ends);
  return {least, most};
}

} // namespace

// Integers wrap, so a result that may not fit can be anything.
Interval Intervals::at(Value integers, int64_t axis) {
  return mayWrap(integers, axis) ? Interval{} : unwrapped.at({integers, axis});
}

bool Intervals::mayWrap(Value integers, int64_t axis) {
  auto found = unwrapped.find({integers, axis});
  if (found == unwrapped.end())
    found = unwrapped.try_emplace({integers, axis}, compute(integers, axis)).first;
  return found->second.least < INT32_MIN || found->second.most > INT32_MAX;
}

Interval Intervals::compute(Value value, int64_t axis) {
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
      .Case([&](nn::SliceOp op) { return at(op.getInput()); })
      .Case([&](nn::ReduceOp op) { return ofReduction(op); })
      .Case([&](nn::GatherOp op) { return at(op.getTable()).join({0, 0}); })
      .Case([&](nn::ConcatOp op) {
        Interval all = at(op.getInputs().front());
        for (Value part : op.getInputs())
          all = all.join(at(part));
        return all;
      })
      .Default([](Operation *) { return Interval{}; });
}

Interval Intervals::ofConstant(nn::ConstantOp op, int64_t axis) const {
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

Interval Intervals::ofMap(nn::MapOp op, int64_t axis) {
  Interval a = at(op.getInputs().front(), axis), b = at(op.getInputs().back(), axis);
  switch (op.getKind()) {
  case MapKind::Neg:
    return {-a.most, -a.least};
  case MapKind::Abs:
    return {0, std::max(-a.least, a.most)};
  case MapKind::Sign:
    return {-1, 1};
  case MapKind::Relu:
    return {0, std::max<int64_t>(a.most, 0)};
  case MapKind::FloorDiv: {
    int64_t divisor = std::max<int64_t>(b.least, 1);
    return b.least < 0 ? Interval{}
                       : spanning({0, llvm::divideFloorSigned(a.least, divisor), a.most / divisor});
  }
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

Interval Intervals::ofReduction(nn::ReduceOp op) {
  // So many terms of any size but 0 overflow.
  constexpr int64_t kMany = (int64_t{1} << 31) + 1;
  int64_t terms = 1;
  bool mayBeEmpty = false;
  for (int64_t axis : op.getAxes()) {
    int64_t size = nn::typeOf(op.getInput()).getDimSize(axis);
    mayBeEmpty |= size == nn::kBatch;
    terms = std::min(terms * (size == nn::kBatch ? INT32_MAX : size), kMany);
  }
  Interval term = at(op.getInput());
  if (op.getKind() == nn::ReduceKind::Sum)
    return spanning({0, term.least * terms, term.most * terms});
  return mayBeEmpty ? Interval{} : term;
}

Interval intervalOf(Value integers, std::optional<int64_t> position) {
  return Intervals(position.value_or(0))
      .at(integers, position ? nn::typeOf(integers).getRank() - 1 : Intervals::kNoAxis);
}

} // namespace nnc
