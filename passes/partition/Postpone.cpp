#include "passes/partition/Postpone.h"

#include <map>

namespace nnc::fusion {
namespace {

int64_t storedPerSample(const Plan &plan) {
  int64_t elements = 0;
  for (Operation &op : *plan.entry().getBody())
    for (Value value : op.getResults())
      if (plan.isStored(value) && hasBatch(shapeOf(value)))
        elements += staticSize(shapeOf(value));
  return elements;
}

/// The first launch that needs a value.
struct Need {
  int launch;
  /// Set if all its readers there are groups over these whole rows, which its root could join.
  std::optional<Rows> rows;

  Need with(const Need &other) const {
    if (launch != other.launch)
      return launch < other.launch ? *this : other;
    return {launch, rows == other.rows ? rows : std::nullopt};
  }
};

} // namespace

void postponeEarlyWork(Partition &partition) {
  Plan early = partition.formGroups();
  int64_t stored = storedPerSample(early);
  if (stored == 0)
    return;

  Cuts postponed = partition.cuts;
  DenseMap<Operation *, Need> needs;
  for (Operation &op : llvm::reverse(*partition.entry.getBody())) {
    Need need = needs.lookup_or(&op, Need{early.launches().back().number()});
    const Group *group = early.groupOf(&op);
    if (group && !isa<nn::MapOp>(op)) {
      bool whole = group->kind == Group::WholeRows && !group->loop;
      bool joins = op.getNumResults() == 0 || (!isAccumulation(&op) && need.rows == group->rows);
      need = {whole ? std::max(group->launch, joins ? need.launch : need.launch - 1)
                    : group->launch,
              whole ? std::optional(group->rows) : std::nullopt};
      if (need.launch > group->launch)
        postponed.delay(&op, need.launch, Reason::Postponed);
    }
    for (Value operand : op.getOperands())
      if (auto [known, isNew] = needs.try_emplace(operand.getDefiningOp(), need); !isNew)
        known->second = known->second.with(need);
  }

  Plan late = partition.formGroups(postponed);
  if (late.launches().size() <= early.launches().size() && storedPerSample(late) < stored)
    partition.cuts = std::move(postponed);
}

bool alignStreams(Partition &partition, const Plan &plan) {
  std::map<std::pair<Operation *, std::vector<int64_t>>, int> lastLaunches;
  std::optional<Cuts> aligned;
  for (const Group *group : llvm::reverse(plan.groups())) {
    for (Operation *root : llvm::make_filter_range(group->roots, isBatchedMatmul)) {
      bool sharesAlready = plan.homeOf(root->getOperand(0)) == group;
      plan::CutAttr delay = partition.cuts.find(root, plan::CutKind::Delay);
      // Later cuts may have moved the launch that it was to join.
      if (sharesAlready || (delay && delay.getLaunch() == group->launch &&
                            delay.getReason() != Reason::SharedStream))
        continue;
      ArrayRef<int64_t> direction = cast<nn::ContractOp>(root).getLhsAxes();
      for (Operation *matmul : plan.recomputedFor(root)) {
        int last = lastLaunches.try_emplace({matmul, direction}, group->launch).first->second;
        if (last > group->launch)
          (aligned ? *aligned : aligned.emplace(partition.cuts))
              .delay(root, last, Reason::SharedStream);
      }
    }
  }
  if (!aligned)
    return false;
  // Where a delay only pushes the last reader on, the launches' numbers would grow without end.
  Plan trial = partition.formGroups(*aligned);
  if (trial.launches().size() > plan.launches().size() ||
      trial.launches().back().number() > plan.launches().back().number())
    return false;
  partition.cuts = std::move(*aligned);
  return true;
}

} // namespace nnc::fusion
