// The `thread` dialect. Types.td and Ops.td describe it.
#pragma once

#include "dialects/Support.h"

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/SymbolTable.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "dialects/thread/Dialect.h.inc"
#include "dialects/thread/Enums.h.inc"
#define GET_ATTRDEF_CLASSES
#include "dialects/thread/Attrs.h.inc"
#define GET_TYPEDEF_CLASSES
#include "dialects/thread/Types.h.inc"
#define GET_OP_CLASSES
#include "dialects/thread/Ops.h.inc"

namespace nnc::thread {

/// Vulkan promises 128 bytes of push constants, and every other API can pass as many.
constexpr int64_t kMaxLaunchConstants = 32;

/// Fails, with an error on `op`, if `memory` is a binding that its kernel may only read.
LogicalResult verifyWritable(Operation *op, Value memory);

} // namespace nnc::thread
