#include "layers/Initializer.h"

#include "dialects/nn/Random.h"
#include "layers/Generators.h"
#include "layers/Random.h"
#include "layers/Shapes.h"

#include "llvm/Support/xxhash.h"

namespace nnc::layers {

Initializer Initializer::byFanIn(ArrayRef<int64_t> weightShape) {
  double bound = 1 / std::sqrt(double(staticElements(weightShape.drop_front())));
  return uniform(-bound, bound);
}

Expr Initializer::draw(Expr seed, nn::GlobalOp parameter) const {
  ImplicitLocOpBuilder &builder = seed.builder();
  ArrayRef<int64_t> shape = parameter.getTensorType().getShape();
  if (kind == Kind::Listed && values.size() == 1)
    return expand(nn::scalar(builder, builder.getF32Type(), values.front()), shape);
  if (kind == Kind::Listed)
    return layers::constant(builder, shape, ArrayRef(values));

  auto key = [&](uint32_t stream) {
    uint32_t name = llvm::xxh3_64bits(parameter.getLabel()) + stream;
    return nn::hashBits(seed, seed.scalar(name));
  };
  Expr first = key(0);
  Expr standard =
      kind == Kind::Normal ? drawNormal(first, key(1), shape) : drawUniform(first, shape);
  return standard * scale + offset;
}

} // namespace nnc::layers
