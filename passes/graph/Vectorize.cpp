#include "passes/graph/Vectorize.h"

#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/TypeSwitch.h"

namespace nnc {
using namespace nn;
namespace {

Shape withFirst(int64_t first, ArrayRef<int64_t> others) {
  Shape all{first};
  llvm::append_range(all, others);
  return all;
}

Shape moved(ArrayRef<int64_t> axes) {
  return llvm::map_to_vector(axes, [](int64_t axis) { return axis + 1; });
}

/// Makes room for a new first axis in the settings of `op`.
void moveAxes(Operation *op) {
  TypeSwitch<Operation *>(op)
      .Case([](ReduceOp op) { op.setAxes(moved(op.getAxes())); })
      .Case<BroadcastOp, PermuteOp>([](auto op) { op.setAxes(withFirst(0, moved(op.getAxes()))); })
      .Case<SliceOp, ConcatOp>([](auto op) { op.setAxis(op.getAxis() + 1); })
      .Case<GatherOp, ScatterOp>([](auto op) { op.setGroups(op.getGroups() + 1); })
      .Case([](ShiftOp op) {
        op.setAxis(op.getAxis() + 1);
        op.setTap(op.getTap() + 1);
      })
      .Case([](ContractOp op) {
        op.setLhsAxes(moved(op.getLhsAxes()));
        op.setRhsAxes(moved(op.getRhsAxes()));
        op.setGroups(op.getGroups() + 1);
      });
}

} // namespace

SmallVector<Operation *> opsBehind(Value result) {
  SetVector<Operation *> found;
  found.insert(result.getDefiningOp());
  for (size_t next = 0; next < found.size(); ++next)
    for (Value operand : found[next]->getOperands())
      found.insert(operand.getDefiningOp());
  SmallVector<Operation *> ops(found.getArrayRef());
  llvm::sort(ops, [](Operation *a, Operation *b) { return a->isBeforeInBlock(b); });
  return ops;
}

Expr vectorize(Value result, GlobalOp variable, Expr values) {
  ImplicitLocOpBuilder &builder = values.builder();
  int64_t count = values.shape().front();
  IRMapping copies;
  DenseSet<Value> varying;
  auto varies = [&](Value value) { return varying.contains(value); };
  auto withAxis = [&](Value value) {
    Expr copy(builder, copies.lookup(value));
    return varies(value) ? copy : expand(copy, withFirst(count, copy.shape()));
  };

  for (Operation *op : opsBehind(result)) {
    Value original = op->getResult(0);
    if (auto read = dyn_cast<ReadOp>(op); read && read.getGlobal() == variable.getSymName()) {
      copies.map(original, values.value());
    } else if (llvm::none_of(op->getOperands(), varies)) {
      builder.clone(*op, copies);
      continue;
    } else {
      auto operands =
          llvm::map_to_vector(op->getOperands(), [&](Value x) { return withAxis(x).value(); });
      Operation *copy = builder.clone(*op, copies);
      copy->setOperands(operands);
      RankedTensorType type = typeOf(original);
      copy->getResult(0).setType(type.clone(withFirst(count, type.getShape())));
      moveAxes(copy);
    }
    varying.insert(original);
  }
  return withAxis(result);
}

} // namespace nnc
