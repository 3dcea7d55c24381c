// `arith` and `math` as SPIR-V, one lane at a time.
#pragma once

#include "targets/vulkan/ShaderBuilder.h"

namespace nnc::vulkan {

/// `value` is a scalar of thread code.
Value translateConstant(ShaderBuilder &builder, TypedAttr value);
/// One lane of the result of `op`, from that lane of each operand. Null for an unknown op.
Value translateScalar(ShaderBuilder &builder, Operation *op, ArrayRef<Value> operands);

} // namespace nnc::vulkan
