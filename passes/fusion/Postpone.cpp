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

} // namespace nnc::fusion
