// Takes cooperative matrices apart, and puts them together.
#pragma once

#include "targets/vulkan/ShaderBuilder.h"

namespace nnc::vulkan {

/// From this thread's share of the elements, in the driver's order.
Value joinMatrix(ShaderBuilder &builder, thread::CooperativeType type, ArrayRef<Value> share);
Lanes splitMatrix(ShaderBuilder &builder, Value matrix, size_t count);

/// The driver's order of a matrix's quarters, which the host has probed and gives as a
/// specialization constant. A driver folds the selects, so they cost nothing.
class QuarterOrder {
public:
  /// Its code must stand before all uses.
  explicit QuarterOrder(ShaderBuilder &builder);

  /// Turns a share in the order of fragments into the driver's order, or back.
  Lanes reorder(thread::MatrixUse use, Lanes share) const;

private:
  ShaderBuilder &builder;
  /// By use.
  SmallVector<Value, 3> isSwapped;
};

} // namespace nnc::vulkan
