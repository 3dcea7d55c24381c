#include "passes/fusion/Postpone.h"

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

/// When a value is needed, and by a region over which whole rows, if by no other.
struct Need {
  int stage;
  std::optional<Rows> rows;

  Need with(const Need &other) const {
    if (stage != other.stage)
      return stage < other.stage ? *this : other;
    return {stage, rows == other.rows ? rows : std::nullopt};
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
    Need need = needs.lookup_or(&op, Need{early.regions().back()->stage});
    const Region *region = early.regionOf(&op);
    if (region && !isa<nn::MapOp>(op)) {
      bool whole = region->kind == Region::WholeRows;
      bool joins = op.getNumResults() == 0 || (!isAccumulation(&op) && need.rows == region->rows);
      need = {whole ? std::max(region->stage, joins ? need.stage : need.stage - 1) : region->stage,
              whole ? std::optional(region->rows) : std::nullopt};
      if (need.stage > region->stage)
        postponed.firstStage[&op] = need.stage;
    }
    for (Value operand : op.getOperands())
      if (auto [known, isNew] = needs.try_emplace(operand.getDefiningOp(), need); !isNew)
        known->second = known->second.with(need);
  }

  Plan late(entry, postponed);
  if (late.stages().size() <= early.stages().size() && storedPerSample(entry, late) < stored)
    cuts = std::move(postponed);
}

bool alignSweeps(nn::EntryOp entry, const Plan &plan, Cuts &cuts) {
  std::map<std::pair<Operation *, std::vector<int64_t>>, int> lastStages;
  std::optional<Cuts> aligned;
  for (const Region *region : llvm::reverse(plan.regions())) {
    for (Operation *step : llvm::make_filter_range(region->steps, isGroupedProduct)) {
      // One has shared its work in its operand's home already; the other was cut off for room.
      if (plan.homeOf(step->getOperand(0)) == region ||
          cuts.firstStage.lookup_or(step, -1) == region->stage)
        continue;
      ArrayRef<int64_t> direction = cast<nn::ContractOp>(step).getLhsAxes();
      for (Operation *product : plan.recomputedFor(step)) {
        int last = lastStages.try_emplace({product, direction}, region->stage).first->second;
        if (last > region->stage)
          (aligned ? *aligned : aligned.emplace(cuts)).firstStage[step] = last;
      }
    }
  }
  if (!aligned || Plan(entry, *aligned).stages().size() > plan.stages().size())
    return false;
  cuts = std::move(*aligned);
  return true;
}

bool gatherContractions(const Plan &plan, const Setting &setting, Cuts &cuts) {
  constexpr size_t kManyLaunches = 3;
  int64_t room = setting.device.units * (4 << 20);
  DenseMap<const Region *, int> readIn;
  int last = 0;
  for (const Region *region : plan.regions()) {
    for (const Region *source : region->sources)
      readIn.try_emplace(source, region->stage);
    if (region->multiplies())
      last = region->stage;
  }

  SmallVector<Operation *> gathered;
  DenseSet<int> stages;
  for (const Region *region : llvm::reverse(plan.regions())) {
    if (region->kind != Region::Contraction || readIn.lookup(region) <= last)
      continue;
    Operation *op = region->steps.front();
    for (Value operand : op->getOperands())
      room -= region->rows.at(setting.batch) * region->rows.widthOf(operand) *
              bytesOf(nn::typeOf(operand).getElementType());
    if (room < 0)
      break;
    gathered.push_back(op);
    stages.insert(region->stage);
  }
  if (setting.device.isCpu() || stages.size() < kManyLaunches)
    return false;
  auto needsMuchRoom = [&](const Region *region) {
    return region->stage == last && region->kind != Region::Contraction && region->multiplies();
  };
  for (Operation *op : gathered) {
    cuts.firstStage[op] = last + llvm::any_of(plan.regions(), needsMuchRoom);
    // Each now has few workgroups and many trips, so one that waits in each would hold up all.
    for (Value operand : op->getOperands())
      if (isNarrowing(operand.getDefiningOp()) && plan.computes(operand))
        cuts.stored.insert(operand.getDefiningOp());
  }
  return true;
}

} // namespace nnc::fusion
