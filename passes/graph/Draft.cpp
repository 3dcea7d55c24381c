#include "passes/graph/Draft.h"

namespace nnc {
using namespace nn;

Draft::Draft(Globals &globals, Location loc, StringRef label)
    : builder(ImplicitLocOpBuilder::atBlockEnd(loc, globals.addEntry(loc, label).getBody())),
      globals(globals) {}

void Draft::useBatch(Batch batch) {
  values[globals.control("batch")] = batch.size;
  rows = batch.rows;
  BatchOp::create(builder, batch.size.value());
}

Expr Draft::valueOf(GlobalOp global) {
  Expr &value = values[global];
  if (value)
    return value;
  RankedTensorType type = global.getTensorType();
  if (!rows || type.hasStaticShape())
    return value = read(builder, global);
  GlobalOp dataset = globals.get(global.getLoc(), Role::Dataset, global.getLabel(), type);
  return value = {builder, ReadRowsOp::create(builder, type, dataset.getSymName(), rows.value())};
}

void Draft::copyValues(Block &body, Expr gate) {
  for (Operation &op : body) {
    if (isa<CarryOp>(op))
      builder.clone(op, copies);
    if (op.getNumResults() == 0)
      continue;
    Value original = op.getResult(0);
    if (auto read = dyn_cast<ReadOp>(op))
      copies.map(original, valueOf(globals.lookup(read.getGlobal())).value());
    else
      builder.clone(op, copies);
    if (gate && op.getNumOperands() == 0 && !isa<LoopOp>(op) &&
        !typeOf(original).hasStaticShape()) {
      Expr copy = copyOf(original);
      copies.map(original, select(gate, copy, copy.scalar(0)).value());
    }
  }
}

void Draft::assign(GlobalOp global, Expr value) {
  WriteOp &op = assignments[global];
  if (op)
    op.erase();
  op = WriteOp::create(builder, global.getSymName(), value.value(), nullptr);
}

Expr Draft::latest(GlobalOp global) {
  WriteOp op = assignments.lookup(global);
  return op ? Expr(builder, op.getValue()) : read(builder, global);
}

void Draft::keepWordsUnless(Expr condition) {
  for (WriteOp op : llvm::to_vector(builder.getBlock()->getOps<WriteOp>())) {
    GlobalOp control = globals.lookup(op.getGlobal());
    if (control.getRole() != Role::Control)
      continue;
    write(control, select(condition, {builder, op.getValue()}, read(builder, control)));
    op.erase();
  }
}

} // namespace nnc
