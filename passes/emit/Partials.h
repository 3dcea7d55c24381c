// Reads the partial sums that an earlier launch has left, one for each of its workgroups. They are
// added in a fixed order, so a run repeats bit for bit, and no target needs float atomics.
#pragma once

#include "passes/emit/Evaluator.h"

namespace nnc::fusion {

/// The elements at `position` of the result of `accumulation`, for the group `reader`.
Value addPartials(KernelContext &kernel, const Group &reader, Operation *accumulation,
                  const Index &position);
/// Leaves the largest `bits` of an item's checked sums for `checkPartials`.
void storeMagnitude(KernelContext &kernel, const Group &group, Value bits, Value item, Value parts);
Value checkPartials(KernelContext &kernel, const Group &reader, nn::AllFiniteOp check);

/// How `accumulation` combines its terms.
nn::ReduceKind kindOf(Operation *accumulation);

/// The partial sums that a thread reads at once: enough loads in flight to hide their latency.
constexpr int64_t kPartialsPerThread = 36;

} // namespace nnc::fusion
