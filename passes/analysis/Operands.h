// Walks from a value to what it is made of, and to what reads it.
#pragma once

#include "passes/analysis/Rows.h"

namespace nnc {

/// Visits `roots` and, where `enter` returns true, their operands, each once.
void walkOperands(ValueRange roots, function_ref<bool(Value)> enter);

/// Whether an op that `matches` reads `value`, or a view of it.
bool hasReader(Value value, function_ref<bool(Operation *)> matches);

/// Whether `op` multiplies by a weight for each tap, before or after the taps are shifted, as a
/// depthwise convolution and its gradient do.
bool weighsWindows(Operation *op);
bool sumsWeighedWindows(nn::ReduceOp op);
/// The shift that leaves only every `spacing`-th term of `sum` along `axis`, as in the gradient of
/// strided windows; else null.
nn::ShiftOp spacingOf(nn::ReduceOp sum, int64_t axis);

/// Whether an element of `value` takes more than `limit` maps and moves, from values that are free.
bool costExceeds(Value value, int64_t limit, function_ref<bool(Value)> isFree);

} // namespace nnc
