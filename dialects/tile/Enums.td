#ifndef NNC_TILE_ENUMS_TD
#define NNC_TILE_ENUMS_TD

include "mlir/IR/EnumAttr.td"

def LayoutKind : I32EnumAttr<"LayoutKind", "holder of a block", [
  I32EnumAttrCase<"Threads", 0, "threads">, // A thread holds a block of one row.
  I32EnumAttrCase<"Fragments", 1, "fragments">, // A warp holds a 16x16 block, in the order of `mma.sync` accumulators.
  I32EnumAttrCase<"Opaque", 2, "opaque">, // A subgroup holds a cooperative matrix, in an order that the driver chooses.
]> {
  let cppNamespace = "::nnc::tile";
}

#endif
