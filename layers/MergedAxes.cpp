#include "layers/MergedAxes.h"

#include "llvm/ADT/TypeSwitch.h"

namespace nnc::layers {
namespace {

using namespace nn;

/// Where an axis of `tensor` starts once it is split.
uint64_t moved(Value tensor, uint64_t axis) {
  return axis + llvm::count_if(typeOf(tensor).getShape().take_front(axis), isMerged);
}

/// The axes that `axes` of `tensor` become.
Shape split(Value tensor, ArrayRef<int64_t> axes) {
  Shape result;
  for (int64_t axis : axes)
    llvm::append_range(result, llvm::seq(moved(tensor, axis), moved(tensor, axis + 1)));
  return result;
}

RankedTensorType split(RankedTensorType type) {
  Shape shape;
  for (int64_t size : type.getShape()) {
    if (isMerged(size))
      shape.append({kBatch, staticFactor(size)});
    else
      shape.push_back(size);
  }
  return type.clone(shape);
}

// No slice, concat, shift or gather works along a merged axis, as `checkStaticAxis` refuses that.
// One that did would now work along the batch, and fail to verify.
void renumberAxes(Operation *op) {
  llvm::TypeSwitch<Operation *>(op)
      .Case<ReduceOp, PermuteOp>([](auto op) { op.setAxes(split(op.getInput(), op.getAxes())); })
      .Case([](BroadcastOp op) { op.setAxes(split(op, op.getAxes())); })
      .Case<SliceOp, ConcatOp>([](auto op) { op.setAxis(moved(op, op.getAxis())); })
      .Case<GatherOp, ScatterOp>(
          [](auto op) { op.setGroups(moved(op.getTable(), op.getGroups())); })
      .Case([](ShiftOp op) {
        op.setAxis(moved(op, op.getAxis()));
        op.setTap(moved(op, op.getTap()));
      })
      .Case([](ContractOp op) {
        op.setLhsAxes(split(op.getLhs(), op.getLhsAxes()));
        op.setRhsAxes(split(op.getRhs(), op.getRhsAxes()));
        op.setGroups(moved(op.getLhs(), op.getGroups()));
      });
}

void countInTwoAxes(IotaOp op) {
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  ArrayRef<int64_t> shape = op.getType().getShape();
  Expr first = broadcast(iota(builder, kBatch) * double(shape.back()), shape, 0);
  op.replaceAllUsesWith((first + iota(builder, shape.back())).value());
  op.erase();
}

} // namespace

void splitMergedAxes(ModuleOp module) {
  // Renumbering reads the merged types, so it must finish before any type changes.
  module.walk(renumberAxes);
  module.walk([](Operation *op) {
    for (Value result : op->getResults())
      result.setType(split(typeOf(result)));
    if (auto positions = dyn_cast<IotaOp>(op); positions && positions.getType().getRank() == 2)
      countInTwoAxes(positions);
  });
}

} // namespace nnc::layers
