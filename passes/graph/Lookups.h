// Parameters that are tables: a step reads, and has gradients for, only some of their rows.
#pragma once

#include "dialects/nn/Expr.h"

namespace nnc {

/// Whether `value` is looked up in, directly or through views, and has no other gradient.
bool isOnlyLookedUp(Value value);

/// For each element of `gradient`, whether its row has any. The rows follow `leading` axes.
nn::Expr inUsedRow(nn::Expr gradient, int64_t leading = 1);

/// The same for the gradient of a `table` that is only looked up, by the rows that lookups take.
nn::Expr inUsedLookup(Value table, nn::Expr gradient);

} // namespace nnc
