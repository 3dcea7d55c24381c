// The order in which `fit` takes the rows, computed on the host.
#pragma once

#include "tools/nnc-run/training/Plan.h"

#include <vector>

namespace nnc::runtime {

/// The rows at `count` places of an epoch, from the place `first` on.
std::vector<uint32_t> rowsInOrder(const Plan &plan, uint32_t epoch, uint32_t first, uint32_t count);

/// The kernels' counter-based generator.
uint32_t hashBits(uint32_t key, uint32_t counter);

} // namespace nnc::runtime
