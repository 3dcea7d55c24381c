include "mlir/Pass/PassBase.td"

def LowerToLoops : Pass<"tile-lower-to-loops", "::nnc::thread::KernelOp"> {
  let summary = "Lowers tile code to the vector loops of one thread";
  let description = [{
    A tile is either stored, in one shared array whose space is reused, or computed again inside
    the loops of each op that reads it. Vectors have the device's `vector_lanes` and lie along a
    row; those of a tile that varies only from row to row lie down the rows. Matmuls become loops
    over blocks of accumulators that fit in the device's `registers`.

    Needs: tile code without layouts, whose matrices are windows of one panel.
    Leaves: thread code.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::math::MathDialect", "::mlir::scf::SCFDialect",
    "::mlir::vector::VectorDialect"
  ];
}
