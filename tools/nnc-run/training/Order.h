// The order in which `fit` takes the rows, computed on the host.
#pragma once

#include "tools/data/Array.h"
#include "tools/nnc-run/training/Plan.h"

namespace nnc::runtime {

/// The rows at `count` places of an epoch, from the place `first` on.
std::vector<uint32_t> rowsInOrder(const Plan &plan, uint32_t epoch, uint32_t first, uint32_t count);

/// Replaces `bytes` by those rows of `array`.
void gatherRows(const Array &array, std::span<const uint32_t> rows, std::vector<std::byte> &bytes);

/// The kernels' counter-based generator.
uint32_t hashBits(uint32_t key, uint32_t counter);

} // namespace nnc::runtime
