#include "passes/plan/PlanIR.h"

#include "llvm/ADT/TypeSwitch.h"

namespace nnc::fusion {
namespace {

Tiling tilingOf(plan::TilingAttr t) {
  return {t.getThreads(),  t.getRows(),      t.getCols(),      t.getLhsCols(),     t.getChunk(),
          t.getSplits(),   t.getOccupancy(), t.getStages(),    t.getResident(),    t.getPrefetch(),
          t.getAdjacent(), t.getSkipAbove(), t.getSkipChunk(), t.getLateCopyRows()};
}

class Reader {
public:
  Reader(Plan &plan, Decided needed) : plan(plan), needed(needed) {
    for (Operation &op : *plan.entry().getBody())
      if (isWrite(&op))
        writes[globalOf(&op)] = &op;
  }

  LogicalResult read() {
    auto launches = llvm::to_vector(plan.entry().getOps<plan::LaunchOp>());
    for (auto [number, launch] : llvm::enumerate(launches))
      for (plan::GroupOp group : launch.getOps<plan::GroupOp>())
        if (failed(readGroup(group, int(number))))
          return failure();
    plan.collectLaunches();
    for (auto [op, launch] : llvm::zip_equal(launches, plan.launches()))
      if (failed(readLaunch(op, launch)))
        return failure();
    for (Operation &op : *plan.entry().getBody())
      if (failed(readPlacement(&op)))
        return failure();
    return success(llvm::all_of(plan.groups(), [&](Group *g) { return succeeded(trace(*g)); }));
  }

private:
  /// Whether no reader can compute `op` for itself.
  bool needsGroup(Operation *op) const {
    return isWrite(op) || isa<nn::CarryOp>(op) ||
           (isSum(op) && !plan.isRecomputed(op->getResult(0)));
  }

  LogicalResult readLaunch(plan::LaunchOp op, Launch &launch) {
    launch.isTiled = (*op.getOps<plan::GroupOp>().begin()).getTiling().has_value();
    launch.grid = op.getGridAttr();
    if (!launch.grid && needed >= Decided::Tilings)
      return op.emitOpError("has no grid; run plan-choose-tiles first");
    for (plan::ScalarsOp scalars : op.getOps<plan::ScalarsOp>())
      llvm::append_range(launch.scalars, scalars.getValues());
    if (op.getOrder())
      llvm::append_range(launch.order, *op.getOrder());
    else
      llvm::append_range(launch.order, llvm::seq(int32_t(launch.groups.size())));
    launch.oneItemEach = op.getOneItemEach();
    launch.sharedBudget = op.getSharedBudget();
    if (std::optional<uint64_t> nanoseconds = op.getNanoseconds())
      launch.estimate = {double(*nanoseconds),
                         llvm::to_vector(op.getTerms().value_or(ArrayRef<float>()))};
    return success();
  }

  LogicalResult readGroup(plan::GroupOp op, int launch) {
    Group &group =
        plan.addGroup({.kind = op.getKind(),
                       .launch = launch,
                       .rows = {int64_t(op.getRows()), op.getPerSample(),
                                int64_t(op.getSize().value_or(nn::kBatch))},
                       .width = int64_t(op.getCols().value_or(0)),
                       .loc = op.getLoc(),
                       .reason = op.getReason(),
                       .rowsPerMatrix = int64_t(op.getRowsPerMatrix().value_or(0)),
                       .maySpill = op.getMaySpill(),
                       .loop = op.getLoop() ? op.getLoop().getDefiningOp<nn::LoopOp>() : nullptr,
                       .repeated = op.getRepeated()});
    if (!numbered.try_emplace(int64_t(op.getNumber()), &group).second)
      return op.emitOpError("has the number of another group");
    if (group.rows.batched && !plan.declares(group.rows.size))
      return op.emitOpError("has rows for each sample, but its entry has no batch");
    if (op.getTiling())
      group.tiling = tilingOf(*op.getTiling());
    for (Operation &part : *op.getBody())
      if (failed(readPart(&part, group)))
        return failure();
    if (!group.accumulates())
      return success();
    return failure(
        failed(readAddress(op, op.getPartialCountAttr(), Scratch::partCountKey(group))) ||
        (!group.checked.empty() &&
         failed(readAddress(op, op.getMagnitudesAttr(), Scratch::magnitudesKey(group)))));
  }

  LogicalResult readPart(Operation *part, Group &group) {
    if (auto scalars = dyn_cast<plan::ScalarsOp>(part)) {
      group.scalars.insert_range(scalars.getValues());
      return success();
    }
    if (auto passed = dyn_cast<plan::CarryOp>(part))
      return readCarry(passed, group);
    auto write = dyn_cast<plan::WriteOp>(part);
    Value value = write ? nullptr : part->getOperand(0);
    Operation *root = write ? writes.lookup(write.getGlobal()) : value.getDefiningOp();
    if (!root)
      return part->emitOpError("names a global that its entry does not write");
    if (plan.groupOf(root))
      return part->emitOpError("names an op that is a root already");
    if (isAccumulation(root) != isa<plan::AccumulateOp>(part))
      return part->emitOpError("must be plan.accumulate for a sum over rows, and for nothing else");
    if (!isAccumulation(root) && !writesAtIndices(root) && group.kind != Group::Slices &&
        !group.rows.axesIn(shapeOf(write ? root->getOperand(0) : value)))
      return part->emitOpError("has a value whose leading axes are not the rows of its group");
    plan.addRoot(root, group);

    return TypeSwitch<Operation *, LogicalResult>(part)
        .Case([&](plan::AccumulateOp op) {
          if (op.getChecked())
            group.checked.insert(root);
          return readAddress(op, op.getAddressAttr(), Scratch::keyOf(value));
        })
        .Case([&](plan::StoreOp op) {
          plan.place(value).stored = true;
          if (plan::StripsAttr strips = op.getStripsAttr())
            plan.place(value).strips = Strips{strips.getWidth(), strips.getColumns()};
          return addsInPlace(root) ? success()
                                   : readAddress(op, op.getAddressAttr(), Scratch::keyOf(value),
                                                 Rows::of(shapeOf(value)));
        })
        .Default(success());
  }

  LogicalResult readCarry(plan::CarryOp op, Group &group) {
    auto previous = op.getPrevious().getDefiningOp<nn::PreviousOp>();
    if (!previous || !group.loop || previous.getLoop() != group.loop)
      return op.emitOpError("needs an nn.previous of its group's loop");
    nn::CarryOp root = nn::carryOf(previous);
    plan.addRoot(root, group);
    return group.repeated ? readAddress(op, op.getAddressAttr(), Scratch::keyOf(root),
                                        Rows::of(shapeOf(previous)))
                          : success();
  }

  LogicalResult readAddress(Operation *op, plan::AddressAttr address, Scratch::Key key,
                            Rows rows = {}) {
    if (needed < Decided::Addresses)
      return success();
    if (!address)
      return op->emitOpError("has no address; run plan-allocate first");
    plan.addresses.set(key, address.getBuffer().getAttr(), address.getBytes(), rows);
    return success();
  }

  LogicalResult readPlacement(Operation *op) {
    plan::PlanDialect &dialect = plan::dialectOf(op);
    if (dialect.getRecomputedAttrHelper().isAttrPresent(op))
      plan.place(op->getResult(0)).recomputed = true;
    if (plan::HomeAttr home = dialect.getHomeAttrHelper().getAttr(op)) {
      Placement &placement = plan.place(op->getResult(0));
      placement.home = numbered.lookup(home.getGroup());
      placement.holding = home.getHolding();
      if (!placement.home || !placement.home->rows.axesIn(shapeOf(op->getResult(0))))
        return op->emitOpError("needs a home that is a group with its rows");
    }
    if (needsGroup(op) && !plan.groupOf(op))
      return op->emitOpError("is the root of no group");
    return success();
  }

  LogicalResult trace(Group &group) {
    Operation *missing = nullptr;
    plan.traceInputs(group, [&](Value value, bool) {
      Operation *op = value.getDefiningOp();
      bool isThere = isAccumulation(op)
                         ? plan.groupOf(op)->launch < group.launch || group.updatesFrom(op)
                         : plan.homeOf(value) == &group || plan.loads(group, value);
      if (needsGroup(op) && !isThere && !missing)
        missing = op;
    });
    if (!missing)
      return success();
    InFlightDiagnostic error =
        emitError(group.loc, "this group reads a value that no earlier launch has stored");
    error.attachNote(missing->getLoc()) << "it is computed here";
    return error;
  }

  Plan &plan;
  Decided needed;
  DenseMap<StringRef, Operation *> writes;
  DenseMap<int64_t, Group *> numbered;
};

} // namespace

FailureOr<Plan> readPlan(nn::EntryOp entry, Decided needed) {
  Plan plan(entry);
  if (failed(Reader(plan, needed).read()))
    return failure();
  return plan;
}

LogicalResult requirePlacedGlobals(ModuleOp module) {
  for (nn::GlobalOp global : module.getOps<nn::GlobalOp>())
    if (!global.getBuffer())
      return global.emitOpError("has no buffer; run plan-place-globals first");
  return success();
}

} // namespace nnc::fusion
