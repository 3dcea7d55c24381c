#include "passes/analysis/Views.h"

#include "passes/analysis/Rows.h"

#include "llvm/ADT/TypeSwitch.h"

namespace nnc::fusion {
namespace {

/// Where a reshape falls into two, as the numbers of axes before that place on each side. The batch
/// stays an axis of its own, and a position among windows may not fit in 32 bits.
std::optional<std::pair<size_t, size_t>> seamOf(ArrayRef<int64_t> from, ArrayRef<int64_t> to) {
  if (hasBatch(from)) {
    std::pair<size_t, size_t> batch(llvm::find(from, nn::kBatch) - from.begin(),
                                    llvm::find(to, nn::kBatch) - to.begin());
    if (batch.first + batch.second != 0)
      return batch;
    return from.size() + to.size() > 2 ? std::optional(std::pair<size_t, size_t>(1, 1))
                                       : std::nullopt;
  }
  if (staticSize(from) <= kUnbounded)
    return std::nullopt;
  for (size_t source = 1; source < from.size(); ++source)
    for (size_t target = 1; target < to.size(); ++target)
      if (staticSize(from.take_front(source)) == staticSize(to.take_front(target)))
        return std::pair(source, target);
  return std::nullopt;
}

Indices reshaped(ArrayRef<Index> indices, ArrayRef<int64_t> from, ArrayRef<int64_t> to) {
  std::optional<std::pair<size_t, size_t>> seam = seamOf(from, to);
  if (!seam)
    return hasBatch(from) ? indices.vec() : unflatten(flatten(indices, from), to);
  auto [source, target] = *seam;
  Indices all =
      reshaped(indices.take_front(source), from.take_front(source), to.take_front(target));
  llvm::append_range(
      all, reshaped(indices.drop_front(source), from.drop_front(source), to.drop_front(target)));
  return all;
}

} // namespace

std::optional<Indices> throughView(Operation *op, Indices indices) {
  return TypeSwitch<Operation *, std::optional<Indices>>(op)
      .Case([&](nn::ReshapeOp view) {
        return reshaped(indices, shapeOf(view), shapeOf(view.getInput()));
      })
      .Case([&](nn::BroadcastOp view) {
        Indices source;
        for (int64_t axis : view.getAxes())
          source.push_back(indices[axis]);
        return source;
      })
      .Case([&](nn::PermuteOp view) {
        Indices source(indices.size());
        for (auto [index, axis] : llvm::zip(indices, view.getAxes()))
          source[axis] = index;
        return source;
      })
      .Case([&](nn::SliceOp view) {
        Index &index = indices[view.getAxis()];
        index = index * view.getStep() + int64_t(view.getStart());
        return indices;
      })
      .Default([](Operation *) { return std::nullopt; });
}

} // namespace nnc::fusion
