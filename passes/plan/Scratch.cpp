#include "passes/plan/Scratch.h"

namespace nnc::fusion {

Scratch Scratch::forTrials(MLIRContext *context) {
  Scratch scratch;
  scratch.anywhere = StringAttr::get(context, "buffer.trial");
  return scratch;
}

Address Scratch::of(Value value) const {
  Operation *op = value.getDefiningOp();
  return addsInPlace(op) ? of(cast<nn::ScatterOp>(op).getTable()) : at(keyOf(value));
}

int64_t Scratch::partStride(Value value) {
  return hasPartPerItem(value) ? 1 : roundUp(staticSize(shapeOf(value)), kAlignment / 4);
}

Type scratchType(Type element) {
  return isa<FloatType>(element) ? element : IntegerType::get(element.getContext(), 32);
}

int64_t scratchBytesOf(Value value) {
  return staticSize(shapeOf(value)) * bytesOf(scratchType(nn::typeOf(value).getElementType()));
}

} // namespace nnc::fusion
