// Tensors that have no operand.
#pragma once

#include "layers/Types.h"

namespace nnc::layers {

/// `values` are in row-major order. `float` gives f32, `int32_t` gives i32 and `bool` gives i1.
template <typename Number>
Expr constant(ImplicitLocOpBuilder &builder, ArrayRef<int64_t> shape, ArrayRef<Number> values) {
  static_assert(llvm::is_one_of<Number, float, int32_t, bool>::value);
  Type element = std::is_same_v<Number, float>     ? Type(builder.getF32Type())
                 : std::is_same_v<Number, int32_t> ? builder.getI32Type()
                                                   : builder.getI1Type();
  auto type = RankedTensorType::get(shape, element);
  return {builder, nn::ConstantOp::create(builder, type, DenseElementsAttr::get(type, values))};
}

/// Each element's position along `axis`, as i32.
inline Expr positions(ImplicitLocOpBuilder &builder, ArrayRef<int64_t> shape, int64_t axis) {
  return broadcast(nn::iota(builder, shape[axis]), shape, axis);
}

} // namespace nnc::layers
