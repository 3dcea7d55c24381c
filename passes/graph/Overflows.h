// Tells the host of an overflow of f16 that no output would show. docs/bundle.md says what hosts
// do.
#pragma once

#include "dialects/nn/Globals.h"

namespace nnc {

/// Makes `entry` write its control scalar `ENTRY.overflow`: 0, or 1 + the first row whose inputs
/// are finite while one of `watched` is not.
void reportOverflows(nn::EntryOp entry, ArrayRef<Value> watched, nn::Globals &globals);

} // namespace nnc
