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

def AtomicKind : I32EnumAttr<"AtomicKind", "what an atomic access does to its word", [
  I32EnumAttrCase<"Add", 0, "add">, // Wraps.
  I32EnumAttrCase<"Max", 1, "max">, // Unsigned.
]> {
  let cppNamespace = "::nnc::thread";
}

#endif
