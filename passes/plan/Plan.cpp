#include "passes/plan/Plan.h"

namespace nnc::fusion {

Plan::Plan(nn::EntryOp entry) : entryOp(entry) {
  for (nn::BatchOp batch : entry.getOps<nn::BatchOp>())
    batchSize = batch.getSize();
  for (nn::RowsOp rows : entry.getOps<nn::RowsOp>())
    sizes[int64_t(rows.getSize())] = {rows.getCount(), rows.getCapacity()};
}

SmallVector<Value> Plan::countsFor(const Group &group) const {
  SmallVector<Value> counts;
  if (group.rows.batched)
    counts.push_back(countOf(group.rows.size));
  if (nn::LoopOp loop = group.loop; loop && nn::isRunTime(int64_t(loop.getSteps())))
    counts.push_back(countOf(int64_t(loop.getSteps())));
  return counts;
}

SetVector<Operation *> Plan::recomputedFor(Operation *root) const {
  SetVector<Operation *> matmuls;
  walkOperands(root->getOperands(), [&](Value value) {
    if (isRecomputed(value) && isBatchedMatmul(value.getDefiningOp()))
      matmuls.insert(value.getDefiningOp());
    return isRecomputed(value);
  });
  return matmuls;
}

bool Plan::computes(Value operand) const {
  bool computed = false;
  walkOperands(operand, [&](Value value) {
    Operation *op = value.getDefiningOp();
    if (isStored(value) || !hasBatch(shapeOf(value)))
      return false;
    computed |= !isView(op) && !isa<nn::ReadOp>(op);
    return !computed;
  });
  return computed;
}

bool Plan::loads(const Group &group, Value value) const {
  if (!isStored(value))
    return false;
  // The copy of a global serves from the launch that overwrites it.
  Operation *op = value.getDefiningOp();
  const Group *writer =
      isa<nn::ReadOp>(op) && value != batchSize ? writerOf(globalOf(op)) : nullptr;
  return writer ? group.launch >= writer->launch : group.launch > groupOf(op)->launch;
}

void Plan::addRoot(Operation *op, Group &group) {
  group.roots.push_back(op);
  rootGroups[op] = &group;
  if (isWrite(op))
    writers[globalOf(op)] = &group;
}

// Says whether `group` computes `value` from its operands.
bool Plan::traceInput(Group &group, Value value) {
  auto use = [&](Value used) {
    int &last = place(used).lastUse;
    last = std::max(last, group.launch);
  };
  Operation *op = value.getDefiningOp();
  if (isa<nn::ReadOp>(op) || isAccumulation(op) || loads(group, value)) {
    use(value);
    if (isAccumulation(op) && !shapeOf(value).empty() && !group.updatesFrom(op))
      group.sources.insert(groupOf(op));
    return false;
  }
  if (isa<nn::PreviousOp>(op)) {
    use(value);
    return false;
  }
  // A check reads only the magnitudes of its sums.
  if (isa<nn::AllFiniteOp>(op))
    return false;
  if (isBatchedMatmul(op))
    group.matmuls.insert(op);
  return true;
}

void Plan::traceInputs(Group &group, function_ref<void(Value, bool)> visit) {
  SmallVector<Value> inOrder = countsFor(group), reordered;
  // The place of a value in scratch memory follows from the capacity of its rows.
  SetVector<Value> capacities;
  auto notePlace = [&](Value value) {
    if (ArrayRef<int64_t> shape = shapeOf(value); hasBatch(shape))
      capacities.insert(capacityOf(Rows::of(shape).size));
  };
  for (Operation *root : group.roots) {
    llvm::append_range(isWrite(root) ? inOrder : reordered, root->getOperands());
    if (isa<nn::MatmulOp, nn::ContractOp>(root))
      group.matmuls.insert(root);
  }
  walkOperands(inOrder, [&](Value value) {
    visit(value, true);
    notePlace(value);
    if (!traceInput(group, value))
      return false;
    Operation *op = value.getDefiningOp();
    if (!keepsOrder(op))
      llvm::append_range(reordered, op->getOperands());
    return keepsOrder(op);
  });
  walkOperands(reordered, [&](Value value) {
    visit(value, false);
    notePlace(value);
    return traceInput(group, value);
  });
  for (Operation *root : group.roots)
    llvm::for_each(root->getResults(), notePlace);
  if (!sizes.empty() || !group.rows.batched)
    walkOperands(capacities.getArrayRef(), [&](Value value) {
      visit(value, true);
      return traceInput(group, value);
    });
}

void Plan::collectLaunches() {
  ordered = llvm::to_vector(llvm::make_pointer_range(groupList));
  // A loop's launches stand together, so others whose numbers lie between theirs come after them.
  DenseMap<Operation *, std::pair<int, int>> starts;
  for (Group *group : ordered)
    if (group->loop) {
      auto &[first, number] =
          starts.try_emplace(group->loop, group->launch, starts.size() + 1).first->second;
      first = std::min(first, group->launch);
    }
  auto placeOf = [&](const Group *group) {
    return std::pair(starts.lookup_or(group->loop, std::pair(group->launch, 0)), group->launch);
  };
  llvm::stable_sort(ordered, [&](Group *a, Group *b) { return placeOf(a) < placeOf(b); });
  for (Group *group : ordered) {
    if (launchList.empty() || placeOf(launchList.back().groups.front()) != placeOf(group))
      launchList.emplace_back();
    launchList.back().groups.push_back(group);
  }
}

void Plan::setLaunches(std::vector<Launch> launches) {
  launchList = std::move(launches);
  ordered.clear();
  for (const Launch &launch : launchList)
    llvm::append_range(ordered, launch.groups);
}

} // namespace nnc::fusion
