#include "passes/fusion/ComparedValues.h"

#include "dialects/nn/Expr.h"
#include "passes/fusion/Plan.h"

namespace nnc::fusion {
namespace {
using enum nn::MapKind;
using nn::isMap;

constexpr StringLiteral kPinned = "nnc.pinned";

bool isFloat(Value value) { return isa<FloatType>(nn::typeOf(value).getElementType()); }
bool moves(Operation *op) { return isView(op) || isa<nn::GatherOp>(op) || isMap(op, Cast); }

/// The ops whose floats `value` shows.
SmallVector<Operation *> sourcesOf(Value value) {
  SmallVector<Operation *> sources;
  walkOperands(value, [&](Value part) {
    Operation *op = part.getDefiningOp();
    if (isFloat(part) && !moves(op))
      sources.push_back(op);
    return isFloat(part) && moves(op);
  });
  return sources;
}

bool isExtreme(Operation *op) {
  auto reduce = dyn_cast<nn::ReduceOp>(op);
  return reduce && reduce.getKind() != nn::ReduceKind::Sum;
}

// Sums alone leave nothing to fuse. Nor does one other map, with nothing before or after it.
bool roundsVariously(nn::MapOp map) {
  int sums = 0, others = 0;
  walkOperands(map.getResult(), [&](Value part) {
    Operation *op = part.getDefiningOp();
    if (!isFloat(part) || isPinned(op) || !(moves(op) || isa<nn::MapOp>(op)))
      return false;
    if (!moves(op) && !isMap(op, {Neg, Abs, Relu, Min, Max, Select, Narrow}))
      ++(isMap(op, {Add, Sub}) ? sums : others);
    return true;
  });
  return others > 0 && sums + others > 1;
}

// Scratch memory holds only tensors whose batch stands first.
void pin(nn::MapOp map) {
  map->setAttr(kPinned, UnitAttr::get(map.getContext()));
  ArrayRef<int64_t> shape = shapeOf(map);
  if (!hasBatch(shape) || shape.front() == nn::kBatch)
    return;
  nn::Shape order = nn::otherAxes(std::ssize(shape), {});
  std::ranges::stable_partition(order, [&](int64_t axis) { return shape[axis] == nn::kBatch; });

  ImplicitLocOpBuilder builder(map.getLoc(), map);
  for (OpOperand &operand : map->getOpOperands())
    operand.set(nn::permute({builder, operand.get()}, order).value());
  map.getResult().setType(nn::typeOf(map).clone(nn::picked(shape, order)));
  builder.setInsertionPointAfter(map);
  Value restored = nn::permute({builder, map.getResult()}, nn::inverted(order)).value();
  map.getResult().replaceAllUsesExcept(restored, restored.getDefiningOp());
}

} // namespace

void pinComparedValues(nn::EntryOp entry) {
  for (nn::MapOp comparison : entry.getOps<nn::MapOp>()) {
    if (!isEquality(comparison))
      continue;
    for (unsigned side : {0, 1}) {
      if (llvm::none_of(sourcesOf(comparison.getOperand(1 - side)), isExtreme))
        continue;
      for (Operation *source : sourcesOf(comparison.getOperand(side)))
        if (auto map = dyn_cast<nn::MapOp>(source); map && roundsVariously(map))
          pin(map);
    }
  }
}

bool isPinned(Operation *op) { return op->hasAttr(kPinned); }
bool isEquality(Operation *op) { return isMap(op, Eq); }

} // namespace nnc::fusion
