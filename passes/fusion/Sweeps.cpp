#include "passes/fusion/Sweeps.h"

#include "passes/fusion/Triangles.h"

namespace nnc::fusion {

void Sweep::skipTriangle(KernelContext &kernel, Value terms, int64_t axis, const Indices &indices,
                         double neutral) {
  if (length <= longestHeldRow(kernel.device))
    return;
  for (int64_t other : llvm::seq(std::ssize(indices))) {
    auto [top, bottom] = kernel.accesses.spanOf(indices[other]);
    if (!top || other == axis)
      continue;
    if (fillOf(terms, {.greater = axis, .lesser = other}) == neutral)
      to = bottom;
    if (fillOf(terms, {.greater = other, .lesser = axis}) == neutral)
      from = top;
  }
}

SmallVector<Value> runSweeps(KernelContext &kernel, ArrayRef<Sweep> sweeps, const Sizes &sizes) {
  // Shorter chunks follow a diagonal more closely.
  int64_t onDiagonal = kernel.device.fragments ? 64 : 32;
  const Sweep &lead = sweeps.front();
  int64_t chunk = lead.from || lead.to ? std::min(sizes.chunk, onDiagonal) : sizes.chunk;
  auto foldAll = [&](const Columns &terms, const Index &, ValueRange folded) {
    SmallVector<Value> next;
    for (auto [sweep, value] : llvm::zip_equal(sweeps, folded))
      next.push_back(sweep.fold(terms, value));
    return next;
  };
  return kernel.accesses.overChunks({lead.length, chunk, sizes.slots, lead.from, lead.to},
                                    llvm::map_to_vector(sweeps, std::mem_fn(&Sweep::initial)),
                                    foldAll);
}

} // namespace nnc::fusion
