// Axes that hold several rows for each of the batch, as after `reshape(points, [-1, 3])`.
//
// `nn` has no such axis, because fusion needs the batch as an axis of its own. While a front end
// builds a model, a merged axis has a size that no static axis can have, so that shapes compare and
// broadcast as they should. `splitMergedAxes` then makes it the two axes [batch, multiple].
#pragma once

#include "dialects/nn/Expr.h"

namespace nnc::layers {

/// Beyond the product of any two static sizes.
constexpr int64_t kMergedSizes = int64_t{1} << 62;

/// The size of an axis of `multiple * batch` elements.
constexpr int64_t batchTimes(int64_t multiple) {
  return multiple == 1 ? nn::kBatch : kMergedSizes + multiple;
}
constexpr bool isMerged(int64_t size) { return size > kMergedSizes; }
/// Whether the size is `batch` or a multiple of it.
constexpr bool isBatchAxis(int64_t size) { return size == nn::kBatch || isMerged(size); }
inline bool hasBatch(ArrayRef<int64_t> shape) { return llvm::any_of(shape, isBatchAxis); }

/// The size at a batch of 1.
constexpr int64_t staticFactor(int64_t size) {
  if (size == nn::kBatch)
    return 1;
  return isMerged(size) ? size - kMergedSizes : size;
}

/// Makes `module` valid `nn`. A front end calls this once, when it has built all entries.
void splitMergedAxes(ModuleOp module);

} // namespace nnc::layers
