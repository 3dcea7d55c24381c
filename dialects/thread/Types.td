#ifndef NNC_THREAD_TYPES_TD
#define NNC_THREAD_TYPES_TD

include "dialects/thread/Enums.td"
include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/OpBase.td"

def Thread_Dialect : Dialect {
  let name = "thread";
  let cppNamespace = "::nnc::thread";
  let summary = "Kernels and their launches, and what one thread of a kernel does";
  let description = [{
    Thread code is these ops with `arith`, `math`, `scf.for`, `scf.if` and `vector`. Indices and
    loop counters are i32, and u8 is i8. Memory is untyped and has no descriptor, unlike a memref,
    because one buffer holds tensors of several types and every target wants it as a bare binding.
  }];
  let useDefaultTypePrinterParser = 1;
  let useDefaultAttributePrinterParser = 1;
}

def BufferType : TypeDef<Thread_Dialect, "Buffer"> {
  let mnemonic = "buffer";
  let summary = "device memory that is bound to a kernel";
}

def SharedType : TypeDef<Thread_Dialect, "Shared"> {
  let mnemonic = "shared";
  let summary = "memory that the threads of a workgroup share";
}

def Memory : AnyTypeOf<[BufferType, SharedType]>;

def CooperativeType : TypeDef<Thread_Dialect, "Cooperative"> {
  let mnemonic = "cooperative";
  let summary = "a square matrix that a subgroup holds";
  let parameters = (ins "int64_t":$size, "::mlir::Type":$element, EnumParameter<MatrixUse>:$use);
  let assemblyFormat = "`<` $size `,` $element `,` $use `>`";
}

def GridAttr : AttrDef<Thread_Dialect, "Grid"> {
  let mnemonic = "grid";
  let summary = "the number of workgroups that a launch wants, as in docs/bundle.md";
  let parameters = (ins "int64_t":$fixed, "int64_t":$per_block, "int64_t":$block_rows,
                        "int64_t":$per_unit);
  let assemblyFormat = "`<` struct(params) `>`";
}

#endif
