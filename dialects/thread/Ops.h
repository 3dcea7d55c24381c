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
