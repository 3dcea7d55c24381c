// Takes cooperative matrices apart, and puts them together.
#pragma once

#include "targets/vulkan/ShaderBuilder.h"

namespace nnc::vulkan {

/// From this thread's share of the elements, in the driver's order.
Value joinMatrix(ShaderBuilder &builder, thread::CooperativeType type, ArrayRef<Value> share);
Lanes splitMatrix(ShaderBuilder &builder, Value matrix, size_t count);

/// What the probe has found of the driver. Each is a constant once the kernel is specialized.
class Findings {
public:
  /// Its code must stand before all uses.
  explicit Findings(ShaderBuilder &builder);
  /// Between the order of `mma.sync` and the driver's, in either direction.
  Lanes reorder(thread::MatrixUse use, Lanes share) const;
  /// The relu of an element of a matmul, which is `otherwise` if no shorter way keeps a NaN.
  Value relu(Value product, Value otherwise) const;

private:
  ShaderBuilder &builder;
  /// By use.
  SmallVector<Value, 3> isSwapped;
  Value hasUnsignedNans;
};

} // namespace nnc::vulkan
