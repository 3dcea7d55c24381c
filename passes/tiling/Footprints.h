// Measures each distinct kernel once, for all layers, entries and passes. An MLIR analysis, which
// any pass may preserve, as it depends on no IR but the kernels that it keeps.
#pragma once

#include "passes/schedule/Footprint.h"

#include <map>

namespace nnc::fusion {

class Footprints {
public:
  explicit Footprints(Operation * /*module*/) {}

  const Footprint &of(OwningOpRef<thread::KernelOp> kernel, const Device &device);

private:
  std::multimap<size_t, std::pair<OwningOpRef<thread::KernelOp>, Footprint>> known;
};

} // namespace nnc::fusion
