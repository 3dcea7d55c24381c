#include "passes/partition/Postpone.h"

namespace nnc::fusion {
namespace {

int64_t storedPerSample(nn::EntryOp entry, const Plan &plan) {
  int64_t elements = 0;
  for (Operation &op : *entry.getBody())
    for (Value value : op.getResults())
      if (plan.isStored(value) && hasBatch(shapeOf(value)))
        elements += staticSize(shapeOf(value));
  return elements;
}

/// When a value is needed, and by a group over which whole rows, if by no other.
struct Need {
  int launch;
  std::optional<Rows> rows;

  Need with(const Need &other) const {
    if (launch != other.launch)
      return launch < other.launch ? *this : other;
    return {launch, rows == other.rows ? rows : std::nullopt};
  }
};

} // namespace

void postponeEarlyWork(nn::EntryOp entry, Cuts &cuts) {
  Plan early(entry, cuts);
  int64_t stored = storedPerSample(entry, early);
  if (stored == 0)
    return;

  Cuts postponed = cuts;
  DenseMap<Operation *, Need> needs;
  for (Operation &op : llvm::reverse(*entry.getBody())) {
    Need need = needs.lookup_or(&op, Need{early.groups().back()->launch});
    const Group *group = early.groupOf(&op);
    if (group && !isa<nn::MapOp>(op)) {
      bool whole = group->kind == Group::WholeRows;
      bool joins = op.getNumResults() == 0 || (!isAccumulation(&op) && need.rows == group->rows);
      need = {whole ? std::max(group->launch, joins ? need.launch : need.launch - 1) : group->launch,
              whole ? std::optional(group->rows) : std::nullopt};
      if (need.launch > group->launch)
        postponed.firstLaunch[&op] = need.launch;
    }
    for (Value operand : op.getOperands())
      if (auto [known, isNew] = needs.try_emplace(operand.getDefiningOp(), need); !isNew)
        known->second = known->second.with(need);
  }

  Plan late(entry, postponed);
  if (late.launches().size() <= early.launches().size() && storedPerSample(entry, late) < stored)
    cuts = std::move(postponed);
}

bool alignStreams(nn::EntryOp entry, const Plan &plan, Cuts &cuts) {
  std::map<std::pair<Operation *, std::vector<int64_t>>, int> lastLaunches;
  std::optional<Cuts> aligned;
  for (const Group *group : llvm::reverse(plan.groups())) {
    for (Operation *root : llvm::make_filter_range(group->roots, isBatchedMatmul)) {
      // One has shared its work in its operand's home already; the other was cut off for room.
      if (plan.homeOf(root->getOperand(0)) == group ||
          cuts.firstLaunch.lookup_or(root, -1) == group->launch)
        continue;
      ArrayRef<int64_t> direction = cast<nn::ContractOp>(root).getLhsAxes();
      for (Operation *matmul : plan.recomputedFor(root)) {
        int last = lastLaunches.try_emplace({matmul, direction}, group->launch).first->second;
        if (last > group->launch)
          (aligned ? *aligned : aligned.emplace(cuts)).firstLaunch[root] = last;
      }
    }
  }
  if (!aligned || Plan(entry, *aligned).launches().size() > plan.launches().size())
    return false;
  cuts = std::move(*aligned);
  return true;
}

bool gatherContractions(const Plan &plan, const Setting &setting, Cuts &cuts) {
  constexpr size_t kManyLaunches = 3;
  int64_t room = setting.device.multiprocessors * (4 << 20);
  DenseMap<const Group *, int> readIn;
  int last = 0;
  for (const Group *group : plan.groups()) {
    for (const Group *source : group->sources)
      readIn.try_emplace(source, group->launch);
    if (group->multiplies())
      last = group->launch;
  }

  SmallVector<Operation *> gathered;
  DenseSet<int> launches;
  for (const Group *group : llvm::reverse(plan.groups())) {
    if (group->kind != Group::SplitK || readIn.lookup(group) <= last)
      continue;
    Operation *op = group->roots.front();
    for (Value operand : op->getOperands())
      room -= group->rows.at(setting.batch) * group->rows.widthOf(operand) *
              bytesOf(nn::typeOf(operand).getElementType());
    if (room < 0)
      break;
    gathered.push_back(op);
    launches.insert(group->launch);
  }
  if (setting.device.hasCheapLaunches() || launches.size() < kManyLaunches)
    return false;
  auto needsMuchRoom = [&](const Group *group) {
    return group->launch == last && group->kind != Group::SplitK && group->multiplies();
  };
  for (Operation *op : gathered) {
    cuts.firstLaunch[op] = last + llvm::any_of(plan.groups(), needsMuchRoom);
    // Each now has few workgroups and many trips, so one that waits in each would hold up all.
    for (Value operand : op->getOperands())
      if (isNarrowing(operand.getDefiningOp()) && plan.computes(operand))
        cuts.stored.insert(operand.getDefiningOp());
  }
  return true;
}

} // namespace nnc::fusion
