// Fits an array to a tensor of the model.
#pragma once

#include "tools/data/Array.h"

namespace nnc::runtime {

inline Shape shapeOf(const nnc_tensor_info &tensor) {
  return {tensor.shape, tensor.shape + tensor.rank};
}

inline bool hasRows(const nnc_tensor_info &tensor) {
  return tensor.rank != 0 && tensor.shape[0] == NNC_BATCH;
}

/// The shape with `rows` in place of the batch axis, if there is one.
Shape shapeWithRows(const nnc_tensor_info &tensor, int64_t rows);

/// The input's shape for data of this one. A row is reshaped only to or from a flat one, or by axes
/// of size 1.
Shape conformShape(const Shape &shape, const nnc_tensor_info &input);

/// Converts the shape and the type.
Array conform(Array array, const nnc_tensor_info &input);

} // namespace nnc::runtime
