include "mlir/Pass/PassBase.td"

def LowerToSamplePass : Pass<"nn-lower-to-sample", "::mlir::ModuleOp"> {
  let summary = "Turns an entry into a function with which one thread evaluates one sample";
  let description = [{
    A user's shader has no workgroup to share tiles with, so this goes from `nn` straight to thread
    code. Every axis becomes a loop, and the code does not grow with the sizes of tensors. A value
    is computed in the loops that use it, unless that would compute an element twice; then it gets
    a local array. Writes to anything but outputs are left out.

    Needs: an entry after the graph passes, whose outputs do not combine the rows of the batch.
    Leaves: in its place, a `thread.kernel`, its `sample.table`s and a `sample.function`.
  }];
  let options = [
    Option<"label", "entry", "std::string", "", "the label of the entry; by default, every entry">,
    Option<"vectors", "vectors", "sample::Vectors", "sample::Vectors::None", "how layers compute",
           [{::llvm::cl::values(
               clEnumValN(sample::Vectors::None, "none", "a number at a time, in f32"),
               clEnumValN(sample::Vectors::Packed, "packed", "on pairs of f16"),
               clEnumValN(sample::Vectors::Cooperative, "cooperative", "on the matrix unit"))}]>
  ];
  let dependentDialects = [
    "::nnc::sample::SampleDialect", "::nnc::thread::ThreadDialect", "::mlir::arith::ArithDialect",
    "::mlir::math::MathDialect", "::mlir::scf::SCFDialect"
  ];
}

def ReuseArraysPass : Pass<"sample-reuse-arrays", "::nnc::thread::KernelOp"> {
  let summary = "Lets one local array serve values whose live ranges do not overlap";
  let description = [{
    Shader compilers give every array that a loop indexes its own memory, for the whole shader, so
    without this a function's memory would grow with the model's depth. It is an error if the
    arrays that remain exceed what any thread has.
  }];
}
