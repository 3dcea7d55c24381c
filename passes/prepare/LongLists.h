// A bundle holds no data, so a constant list becomes code that selects each element. For a long
// list only `init` runs that code, and writes the result to a cache that other entries read.
#pragma once

#include "dialects/nn/Ops.h"

namespace nnc::fusion {

constexpr int64_t kLongestSearchedList = 128;

bool isLongList(Operation *op);

} // namespace nnc::fusion
