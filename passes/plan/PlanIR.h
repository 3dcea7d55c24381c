// Converts between a `Plan` and the ops and attributes of the `plan` dialect.
#pragma once

#include "passes/plan/Plan.h"

namespace nnc::fusion {

/// How much of a plan has been decided. Each includes the one before.
enum class Decided : uint8_t { Groups, Tilings, Addresses };

/// Fails, with an error, if the plan in `entry` has less than is `needed`, leaves an op out, or
/// reads a value where it is not to be had.
FailureOr<Plan> readPlan(nn::EntryOp entry, Decided needed);

/// Replaces the plan in the entry of `plan`.
void writePlan(const Plan &plan);

/// Removes the plan from `entry`, but for its cuts.
void erasePlan(nn::EntryOp entry);

/// Fails, with an error, unless every global has its buffer.
LogicalResult requirePlacedGlobals(ModuleOp module);

/// Null unless a single workgroup repeats `entry`.
inline thread::LoopAttr loopOf(nn::EntryOp entry) {
  return plan::dialectOf(entry).getLoopAttrHelper().getAttr(entry);
}

} // namespace nnc::fusion
