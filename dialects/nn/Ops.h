// The `nn` dialect. Ops.td describes it.
#pragma once

#include "dialects/Support.h"

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/SymbolTable.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

namespace nnc::nn {

/// The size of the batch axis in a shape.
constexpr int64_t kBatch = ShapedType::kDynamic;

template <typename Op>
class View : public OpTrait::TraitBase<Op, View> {};

inline RankedTensorType typeOf(Value value) { return cast<RankedTensorType>(value.getType()); }

} // namespace nnc::nn

#include "dialects/nn/Dialect.h.inc"
#include "dialects/nn/Enums.h.inc"
#define GET_ATTRDEF_CLASSES
#include "dialects/nn/Attrs.h.inc"
#define GET_OP_CLASSES
#include "dialects/nn/Ops.h.inc"

namespace nnc::nn {

inline bool isMap(Operation *op, ArrayRef<MapKind> kinds) {
  auto map = dyn_cast<MapOp>(op);
  return map && llvm::is_contained(kinds, map.getKind());
}

} // namespace nnc::nn
