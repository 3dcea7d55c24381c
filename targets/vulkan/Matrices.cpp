#include "targets/vulkan/Matrices.h"

#include "passes/schedule/LayoutProbe.h"

namespace nnc::vulkan {
using thread::MatrixUse;

Value joinMatrix(ShaderBuilder &builder, thread::CooperativeType type, ArrayRef<Value> share) {
  Value matrix =
      builder.make<spirv::CompositeConstructOp>(builder.laneType(type), ValueRange(share.front()));
  for (auto [position, element] : llvm::enumerate(share))
    if (element != share.front())
      matrix = builder.make<spirv::CompositeInsertOp>(element, matrix,
                                                      ArrayRef<int32_t>{int32_t(position)});
  return matrix;
}

Lanes splitMatrix(ShaderBuilder &builder, Value matrix, size_t count) {
  Type element = cast<spirv::CooperativeMatrixType>(matrix.getType()).getElementType();
  return llvm::map_to_vector<4>(llvm::seq(int32_t(count)), [&](int32_t position) {
    return builder.make<spirv::CompositeExtractOp>(element, matrix,
                                                   builder.getI32ArrayAttr(position));
  });
}

Findings::Findings(ShaderBuilder &builder) : builder(builder) {
  Value found = builder.specialization();
  auto has = [&](int32_t bit) {
    return builder.make<spirv::INotEqualOp>(
        builder.make<spirv::BitwiseAndOp>(found, builder.integer(bit)), builder.integer(0));
  };
  for (MatrixUse use : {MatrixUse::A, MatrixUse::B, MatrixUse::Accumulator})
    isSwapped.push_back(has(thread::swappedQuartersBit(use)));
  hasUnsignedNans = has(kUnsignedNans);
}

Value Findings::relu(Value product, Value otherwise) const {
  Value bits = builder.bitcast(product, builder.getI32Type());
  Value clamped = builder.make<spirv::GLSMaxOp>(bits, builder.integer(0));
  return builder.select(hasUnsignedNans, builder.bitcast(clamped, product.getType()), otherwise);
}

Lanes Findings::reorder(MatrixUse use, Lanes share) const {
  constexpr size_t kSecond = 2, kThird = 4;
  for (size_t half : {0, 1}) {
    Value second = share[kSecond + half], third = share[kThird + half];
    if (second == third)
      continue;
    share[kSecond + half] = builder.select(isSwapped[size_t(use)], third, second);
    share[kThird + half] = builder.select(isSwapped[size_t(use)], second, third);
  }
  return share;
}

} // namespace nnc::vulkan
