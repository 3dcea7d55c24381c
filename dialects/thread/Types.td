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
  let dependentDialects = ["::nnc::NncDialect"];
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
  let summary = "a matrix that a subgroup holds";
  let parameters = (ins "int64_t":$rows, "int64_t":$cols, "::mlir::Type":$element,
                        EnumParameter<MatrixUse>:$use);
  let assemblyFormat = "`<` $rows `,` $cols `,` $element `,` $use `>`";
  let genVerifyDecl = 1;
}

class Thread_RecordAttr<string name, string attrMnemonic> : AttrDef<Thread_Dialect, name> {
  let mnemonic = attrMnemonic;
  let assemblyFormat = "`<` struct(params) `>`";
}

def GridAttr : Thread_RecordAttr<"Grid", "grid"> {
  let summary = "the number of workgroups that a launch wants";
  let description = [{
    That is `fixed`, plus `per_block` for each `block_rows` rows of the batch, but at most `occupancy`
    for each multiprocessor. docs/bundle.md calls the last `per_unit`.
  }];
  let parameters = (ins "int64_t":$fixed, "int64_t":$per_block, "int64_t":$block_rows,
                        "int64_t":$occupancy);
  let genVerifyDecl = 1;
}

def CostAttr : Thread_RecordAttr<"Cost", "cost"> {
  let summary = "the traffic and the arithmetic of a launch: a fixed part, and one for each row";
  let parameters = (ins "int64_t":$bytes, "int64_t":$bytes_per_row, "int64_t":$flops,
                        "int64_t":$flops_per_row);
}

def LoopAttr : Thread_RecordAttr<"Loop", "loop"> {
  let summary = "the limits of a program that one workgroup repeats within one launch";
  let description = [{
    `scratch` gives, by symbol, the bytes that it uses of each buffer that holds no tensor.
  }];
  let parameters = (ins "int64_t":$max_batch, "int64_t":$max_runs,
                        "::mlir::DictionaryAttr":$scratch);
  let genVerifyDecl = 1;
}

def OverlapAttr : Thread_RecordAttr<"Overlap", "overlap"> {
  let summary = "how far before the end of `buffer` another may begin: the lesser of both amounts";
  let parameters = (ins "::mlir::FlatSymbolRefAttr":$buffer, "int64_t":$bytes,
                        "int64_t":$bytes_per_row);
}

def ResidentAttr : Thread_RecordAttr<"Resident", "resident"> {
  let summary = "a part of a buffer that stays in shared memory for a whole launch";
  let description = [{
    It is the elements from `begin` to `end` of the kernel's argument `binding`. One that is
    `persistent` is copied in before the first run, and out after the last.
  }];
  let parameters = (ins "int64_t":$binding, "::mlir::Type":$element, "int64_t":$begin,
                        "int64_t":$end, "bool":$persistent);
  let genVerifyDecl = 1;
}

#endif
