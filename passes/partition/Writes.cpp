// The part of `formGroups` that places the writes of globals.

#include "passes/partition/GroupFormer.h"

#include "passes/analysis/TableRows.h"

namespace nnc::fusion {
using plan::CutKind;

void GroupFormer::placeWrites(ArrayRef<Operation *> writes) {
  DenseSet<StringRef> read;
  for (nn::ReadOp op : plan.entry().getOps<nn::ReadOp>())
    read.insert(op.getGlobal());
  auto overwrites = [&](Operation *write) {
    return isa<nn::RepackOp>(write) || read.contains(globalOf(write));
  };

  // Vector registers transpose a weight in squares, so it is updated in blocks of rows.
  for (Operation *repack : llvm::make_filter_range(writes, isTransposingRepack)) {
    ArrayRef<int64_t> shape = shapeOf(repack->getOperand(0));
    if (int64_t side = device.vectorLanes;
        side && shape.front() % side == 0 && staticSize(shape.drop_front()) % side == 0)
      transposedTypes.insert(repack->getOperand(0).getType());
  }

  // One launch adds up and writes all sums, which leaves the others alike from layer to layer.
  auto sums = llvm::filter_to_vector(writes, [&](Operation *write) {
    Value value = write->getOperand(0);
    return !hasBatch(shapeOf(value)) && !plan.homeOf(value) && available.lookup(value).ready > 0 &&
           !overwrites(write);
  });
  int last = meet(llvm::map_to_vector(sums, [](Operation *op) { return op->getOperand(0); })).ready;
  for (Operation *write : sums)
    if (!cuts.find(write, CutKind::Delay))
      cuts.delay(write, last, Reason::GatheredWrites);

  for (nn::SumBinsOp sum : plan.entry().getOps<nn::SumBinsOp>())
    if (SmallVector<Operation *> updates = updatesFrom(sum);
        !updates.empty() && llvm::all_of(updates, overwrites))
      placeInBins(sum, updates);
  for (Operation *write : writes) {
    if (rowsWrittenBy(write))
      placeWriteOfRows(write);
    else if (!plan.groupOf(write))
      placeWrite(write, overwrites(write));
  }
}

// What the entry also reads is overwritten after every matmul, since those read whole matrices, and
// never in the first launch, which may have to copy it.
GroupFormer::Start GroupFormer::startOfWrite(Operation *op, bool overwrites) const {
  Start start = startOf(op, meet(op->getOperands()), Reason::Overwrite);
  int safe = std::max(lastMatmulLaunch + 1, 1);
  return overwrites && safe > start.launch ? Start{op, safe, Reason::Overwrite} : start;
}

void GroupFormer::placeWrite(Operation *op, bool overwrites) {
  Value value = op->getOperand(0);
  Availability operand = available.lookup(value);
  Group *group = overwrites || !canJoin(op, operand) ? nullptr : operand.home;
  if (!group)
    group = &groupForElements(startOfWrite(op, overwrites), value);
  addRoot(op, *group, group == operand.home ? operand.after : positions[op]);
}

// The new rows are stored first, so that no launch both reads and writes the table.
void GroupFormer::placeWriteOfRows(Operation *op) {
  for (Value operand : op->getOperands())
    placeInScratch(operand.getDefiningOp(), Reason::Overwrite);
  Group &group =
      sharedGroup(Group::Blocks, startOfWrite(op, true), Rows::of(shapeOf(rowsWrittenBy(op))),
                  shapeOf(op->getOperand(0)).back());
  addRoot(op, group, positions[op]);
}

SmallVector<Operation *> GroupFormer::updatesFrom(nn::SumBinsOp sum) const {
  SmallVector<Operation *> updates;
  SetVector<Operation *> readers(llvm::from_range, sum->getUsers());
  for (size_t next = 0; next < readers.size(); ++next) {
    Operation *op = readers[next];
    if (plan.groupOf(op) || cuts.firstLaunch(op) > 0)
      return {};
    if (isWrite(op) && staticSize(shapeOf(op->getOperand(0))) == staticSize(shapeOf(sum)))
      updates.push_back(op);
    else if (staysInRows(op, shapeOf(sum).front()))
      readers.insert_range(op->getUsers());
    else
      return {};
  }
  return updates;
}

// Nothing else waits for the sum, so it can wait for all that its updates need.
void GroupFormer::placeInBins(nn::SumBinsOp sum, ArrayRef<Operation *> updates) {
  Group &bins =
      *llvm::find_if(plan.addedGroups(), [&](Group &group) { return &group == plan.groupOf(sum); });
  for (Operation *write : updates) {
    bins.launch = std::max(bins.launch, startOfWrite(write, true).launch);
    addRoot(write, bins, positions[write]);
  }
}

} // namespace nnc::fusion
