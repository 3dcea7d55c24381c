#ifndef NNC_SAMPLE_OPS_TD
#define NNC_SAMPLE_OPS_TD

include "mlir/IR/OpBase.td"
include "mlir/IR/SymbolInterfaces.td"

def Sample_Dialect : Dialect {
  let name = "sample";
  let cppNamespace = "::nnc::sample";
  let summary = "The interface of a function that evaluates one sample, in a user's own shader";
  let description = [{
    The function's body is a `thread.kernel` of one thread, whose shared arrays are that thread's
    local variables. Nothing launches it, so these ops take the place of `thread.launch` and say
    what its arguments are.

    The string attribute `sample.label` on an `nn.constant` names the table that it becomes.
  }];
  let hasOperationAttrVerify = 1;
}

def TableValues : ElementsAttrBase<
    CPred<"::llvm::isa<::mlir::DenseIntOrFPElementsAttr>($_self)">, "dense numbers"> {
  let storageType = "::mlir::DenseElementsAttr";
  let returnType = "::mlir::DenseElementsAttr";
}

def TableOp : Op<Sample_Dialect, "table", [Symbol]> {
  let summary = "An array of f32 or i32 whose values are written in the function's text";
  let arguments = (ins SymbolNameAttr:$sym_name, StrAttr:$label, TableValues:$values);
  let assemblyFormat = "$sym_name $label attr-dict $values";
  let hasVerifier = 1;
}

def FunctionOp : Op<Sample_Dialect, "function",
                    [DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let summary = "Makes a kernel a function, and says what its caller passes";
  let description = [{
    `memories` has an `nn.global` or a `sample.table` for each argument of the kernel. An input or
    output holds one sample's elements, as f32 or i32. `scalars` names the kernel's launch
    constants: each is a control scalar's label, or "row", the sample's position in its batch.

        sample.function @infer [@x, @weight, @table, @y] scalars ["row", "seed"]
  }];
  let arguments = (ins FlatSymbolRefAttr:$kernel, FlatSymbolRefArrayAttr:$memories,
                       StrArrayAttr:$scalars);
  let assemblyFormat = "$kernel $memories `scalars` $scalars attr-dict";
  let extraClassDeclaration = [{
    ::nnc::thread::KernelOp lookupKernel();
    /// The kernel's arguments that stand for an `OpT`, each with that op.
    template <typename OpT>
    ::llvm::SmallVector<std::pair<::mlir::Value, OpT>> argumentsOf() {
      ::llvm::SmallVector<std::pair<::mlir::Value, OpT>> found;
      for (auto [argument, memory] : lookupMemories())
        if (auto op = ::llvm::dyn_cast<OpT>(memory))
          found.emplace_back(argument, op);
      return found;
    }
    ::llvm::SmallVector<std::pair<::mlir::Value, ::mlir::Operation *>> lookupMemories();
  }];
}

#endif
