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

/// What the probe of a layout finds: `kLayoutFits`, and the bit of each use whose second and third
/// quarters the driver holds the other way round. The host gives it to the other kernels.
constexpr int32_t kLayoutFits = 1;
constexpr int32_t swappedQuartersBit(MatrixUse use) { return 2 << int(use); }

/// The types of a lane's fragments of a 16x16 matrix.
SmallVector<Type> fragmentTypesOf(CooperativeType matrix);

/// Fails, with an error on `op`, if `memory` is a binding that its kernel may only read.
LogicalResult verifyWritable(Operation *op, Value memory);

} // namespace nnc::thread
