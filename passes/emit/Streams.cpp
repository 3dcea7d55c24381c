#include "passes/emit/Streams.h"

#include "passes/analysis/Triangles.h"

namespace nnc::fusion {
using nn::MapKind;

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

// Where a row has been masked so far, its terms must be 0 and not NaN.
Value OnlineSoftmax::finitePeakOf(Value largest) {
  auto number = [&](float x) { return b.constant(b.innermost().getF32FloatAttr(x)); };
  return b.map(MapKind::Select,
               {b.map(MapKind::Eq, {largest, number(-INFINITY)}), number(0), largest});
}

void OnlineSoftmax::rewrite(MutableArrayRef<Stream> streams) {
  if (!peak)
    return;
  streams.front().fold = [this, fold = streams.front().fold](const Columns &terms, Value before) {
    Value largest = fold(terms, before), current = finitePeakOf(largest);
    factor = b.map(MapKind::Exp, b.map(MapKind::Sub, {before, current}));
    evaluator.define(peak, current);
    return largest;
  };
  for (size_t follower : followers)
    streams[follower].fold = [this, fold = streams[follower].fold](const Columns &terms,
                                                                   Value sum) {
      return fold(terms, b.map(MapKind::Mul, {sum, factor}));
    };
}

// If the model subtracts a maximum of -inf as it is, its sums are NaN.
void OnlineSoftmax::finish(Value maximum, MutableArrayRef<Value> results) {
  if (peak != maximum)
    return;
  Value zero = b.map(MapKind::Sub, {results.front(), results.front()});
  for (size_t follower : followers)
    results[follower] = b.map(MapKind::Add, {results[follower], zero});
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
