#include "dialects/tile/Ops.h"

#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

namespace nnc::tile {

static ParseResult parseSize(AsmParser &parser, int64_t &size) {
  size = 0;
  return succeeded(parser.parseOptionalStar()) ? ParseResult::success() : parser.parseInteger(size);
}

static void printSize(AsmPrinter &printer, int64_t size) {
  if (size == 0)
    printer << "*";
  else
    printer << size;
}

} // namespace nnc::tile

#include "dialects/tile/Dialect.cpp.inc"
#include "dialects/tile/Enums.cpp.inc"
#define GET_ATTRDEF_CLASSES
#include "dialects/tile/Attrs.cpp.inc"
#define GET_TYPEDEF_CLASSES
#include "dialects/tile/Types.cpp.inc"
#define GET_OP_CLASSES
#include "dialects/tile/Ops.cpp.inc"

void nnc::tile::TileDialect::initialize() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "dialects/tile/Attrs.cpp.inc"
      >();
  addTypes<
#define GET_TYPEDEF_LIST
#include "dialects/tile/Types.cpp.inc"
      >();
  addOperations<
#define GET_OP_LIST
#include "dialects/tile/Ops.cpp.inc"
      >();
}
