#include "dialects/thread/Ops.h"

#include "dialects/nnc/Dialect.h"

#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

#include "dialects/thread/Dialect.cpp.inc"
#include "dialects/thread/Enums.cpp.inc"
#define GET_ATTRDEF_CLASSES
#include "dialects/thread/Attrs.cpp.inc"
#define GET_TYPEDEF_CLASSES
#include "dialects/thread/Types.cpp.inc"
#define GET_OP_CLASSES
#include "dialects/thread/Ops.cpp.inc"

void nnc::thread::ThreadDialect::initialize() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "dialects/thread/Attrs.cpp.inc"
      >();
  addTypes<
#define GET_TYPEDEF_LIST
#include "dialects/thread/Types.cpp.inc"
      >();
  addOperations<
#define GET_OP_LIST
#include "dialects/thread/Ops.cpp.inc"
      >();
}
