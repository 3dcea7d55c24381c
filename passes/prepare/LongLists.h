// A bundle holds no data, so a list of numbers is code that searches for each element. A long one
// is searched once, by `init`, and is a cache for all other entries.
#pragma once

#include "dialects/nn/Ops.h"

namespace nnc::fusion {

constexpr int64_t kLongestSearchedList = 128;

bool isLongList(Operation *op);

/// Afterwards only `init` has long lists.
void cacheLongLists(ModuleOp module);

} // namespace nnc::fusion
