// Spreads work over the machine's cores.
#pragma once

#include <cstddef>
#include <functional>

namespace nnc::runtime {

size_t countCores();

/// Calls `action` with each index. Of several failures, it throws that of the least index.
void inParallel(size_t count, const std::function<void(size_t)> &action);

} // namespace nnc::runtime
