#include "passes/tiling/Footprints.h"

#include "passes/emit/KernelEmitter.h"

namespace nnc::fusion {

const Footprint &Footprints::of(OwningOpRef<thread::KernelOp> kernel, const Device &device) {
  size_t hash = hashOf(*kernel);
  for (auto &[key, measured] : llvm::make_range(known.equal_range(hash)))
    if (measured.first->hasCodeOf(*kernel))
      return measured.second;
  Footprint footprint = measure(*OwningOpRef(kernel->clone()), device);
  return known.emplace(hash, std::pair(std::move(kernel), footprint))->second.second;
}

} // namespace nnc::fusion
