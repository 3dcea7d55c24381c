#include "dialects/nn/Ops.h"

#include "dialects/nnc/Dialect.h"

#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

#include "dialects/nn/Dialect.cpp.inc"
#include "dialects/nn/Enums.cpp.inc"
#define GET_ATTRDEF_CLASSES
#include "dialects/nn/Attrs.cpp.inc"
#define GET_OP_CLASSES
#include "dialects/nn/Ops.cpp.inc"

namespace nnc::nn {

void NnDialect::initialize() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "dialects/nn/Attrs.cpp.inc"
      >();
  addOperations<
#define GET_OP_LIST
#include "dialects/nn/Ops.cpp.inc"
      >();
}

Operation *NnDialect::materializeConstant(OpBuilder &builder, Attribute value, Type type,
                                          Location loc) {
  auto elements = dyn_cast<ElementsAttr>(value);
  return elements ? ConstantOp::create(builder, loc, type, elements) : nullptr;
}

} // namespace nnc::nn
