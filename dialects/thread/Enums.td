#ifndef NNC_THREAD_ENUMS_TD
#define NNC_THREAD_ENUMS_TD

include "mlir/IR/EnumAttr.td"

def MatrixUse : I32EnumAttr<"MatrixUse", "role of a matrix in a matmul", [
  I32EnumAttrCase<"A", 0, "a">,
  I32EnumAttrCase<"B", 1, "b">,
  I32EnumAttrCase<"Accumulator", 2, "accumulator">,
]> {
  let cppNamespace = "::nnc::thread";
}

#endif
