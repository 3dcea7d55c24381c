#include "passes/emit/Streams.h"

#include "passes/analysis/Triangles.h"

namespace nnc::fusion {

void Stream::skipTriangle(KernelContext &kernel, const Tiling &tiling, Value terms, int64_t axis,
                          const Indices &indices, double neutral) {
  if (length <= tiling.skipAbove)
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

SmallVector<Value> runStreams(KernelContext &kernel, ArrayRef<Stream> streams,
                              const Tiling &tiling) {
  const Stream &lead = streams.front();
  int64_t chunk = lead.from || lead.to ? std::min(tiling.chunk, tiling.skipChunk) : tiling.chunk;
  auto foldAll = [&](const Columns &terms, const Index &, ValueRange folded) {
    SmallVector<Value> next;
    for (auto [stream, value] : llvm::zip_equal(streams, folded))
      next.push_back(stream.fold(terms, value));
    return next;
  };
  return kernel.accesses.overChunks({lead.length, chunk, tiling.stages, lead.from, lead.to},
                                    llvm::map_to_vector(streams, std::mem_fn(&Stream::initial)),
                                    foldAll);
}

} // namespace nnc::fusion
