#ifndef NNC_SAMPLE_OPS_TD
#define NNC_SAMPLE_OPS_TD

include "mlir/IR/OpBase.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Sample_Dialect : Dialect {
  let name = "sample";
  let cppNamespace = "::nnc::sample";
  let summary = "The interface of a function that evaluates one sample, in a user's own shader";
  let description = [{
    The function's body is a `thread.kernel` of one thread, whose shared arrays are that thread's
    local variables. Nothing launches it, so these ops take the place of `thread.launch` and say
    what its arguments are.

    The string attribute `sample.label` on an `nn.constant` names the table that it becomes. On an
    `nn.global`, `sample.texture` says that it is a texture, `sample.offset` gives its first word in
    the compact buffer, and `sample.columns` how many columns of a padded matrix there are its own.
    `sample.slot` is the byte at which a host puts that matrix once it has converted it.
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

def FilterOp : Op<Sample_Dialect, "filter", [Pure]> {
  let summary = "In an `nn` entry: `grid_sample` of a texture, by the hardware's filter";
  let arguments = (ins AnyRankedTensor:$texture, AnyRankedTensor:$uv, UnitAttr:$wrap);
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat = "$texture `at` $uv attr-dict `:` functional-type(operands, $result)";
}

def FilterChannelOp : Op<Sample_Dialect, "filter_channel", [Pure]> {
  let summary = "One channel of such a sample, with a sampler that repeats";
  let arguments = (ins AnyType:$memory, F32:$u, F32:$v, I32:$channel);
  let results = (outs F32:$result);
  let assemblyFormat = "$memory `at` $u `,` $v `channel` $channel attr-dict `:` type($memory)";
}

//===--- Vectors ---===//
// A layer's activations in f16, which a shader holds as pairs or as a cooperative vector. Their type
// is a tensor, since no lane has a name.

def Halves : 1DTensorOf<[F16]>;

class Sample_VectorOp<string mnemonic, string text> : Op<Sample_Dialect, mnemonic> {
  let summary = text;
  let results = (outs Halves:$result);
}

def LoadVectorOp : Sample_VectorOp<"load_vector", "Consecutive floats of a memory"> {
  let arguments = (ins AnyType:$memory, I64Attr:$offset);
  let assemblyFormat = "$memory `[` $offset `]` attr-dict `:` type($memory) `,` type($result)";
}

def StoreVectorOp : Op<Sample_Dialect, "store_vector"> {
  let summary = "Writes a vector to the start of a local array of f32";
  let arguments = (ins Halves:$value, AnyType:$memory);
  let assemblyFormat = "$value `,` $memory attr-dict `:` type($memory) `,` type($value)";
}

def SplatOp : Sample_VectorOp<"splat", "One number, repeated"> {
  let arguments = (ins F64Attr:$value);
  let assemblyFormat = "$value attr-dict `:` type($result)";
}

def ApplyOp : Sample_VectorOp<"apply", "An `nn.map` of vectors"> {
  let arguments = (ins StrAttr:$kind, Variadic<Halves>:$inputs);
  let assemblyFormat = "$kind $inputs attr-dict `:` functional-type($inputs, $result)";
}

def ProductOp : Sample_VectorOp<"product", "A vector times a matrix, with sums in f16"> {
  let description = [{ Element [k, n] of the matrix is at `offset + k * down + n * across`. }];
  let arguments = (ins Halves:$input, AnyType:$memory, I64Attr:$offset, I64Attr:$down,
                       I64Attr:$across);
  let assemblyFormat = [{
    $input `,` $memory `[` $offset `,` $down `,` $across `]` attr-dict `:`
    functional-type(operands, $result)
  }];
}

#endif
