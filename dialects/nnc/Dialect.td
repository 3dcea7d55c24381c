#ifndef NNC_NNC_DIALECT_TD
#define NNC_NNC_DIALECT_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/OpBase.td"

def Nnc_Dialect : Dialect {
  let name = "nnc";
  let cppNamespace = "::nnc";
  let summary = "Attributes for ops that cannot declare them, such as a module or a loop";
  let description = [{
    This dialect has no ops. Its verifier refuses any `nnc.*` attribute that is not listed here, has
    another type, or stands on another op.

    | name | on | meaning |
    |---|---|---|
    | `device` | module, `nn.entry` | what to compile for |
    | `batch` | module | the batch size to tune for |
    | `tiling_sample` | module | the seed of random tilings, with which the cost model is calibrated; 0 keeps the best |
    | `max_batch` | module | the largest batch that all of its programs take |
    | `precision` | module | the model's: f32, tf32, f16 or bf16 |
    | `ema` | module | the decay of the average of the weights that inference uses |
    | `chunk_passes` | module | for each entry that takes its batch in chunks, the passes over them |
    | `rank_weights` | module | the items of the manifest's `train.ranks.weights` |
    | `coupled_line` | module | the line at which the loss couples rows, so ranks cannot share them |
    | `pipeline_stages` | `scf.for` | the trips whose matmul operands are in shared memory at once |
    | `recurrence` | `scf.for` | its trips are the steps of a model's loop, each of which waits for the one before |
    | `holds_matrix` | `tile.dot` | threads load their fragments of `b` once, ahead of the recurrence that it is in |
    | `outlasts_trip` | `tile.dot` | its operands stay in shared memory until the next trip of its loop ends, so it may run until then |
    | `exact` | `math.fma`, `nn.contract` | no target may regroup it with its neighbours, or narrow its operands |
    | `slope` | `nn.map`, `tile.map` | it narrows an activation's derivative, and is computed before the next matmul, not where it is used |
    | `bound` | any `nn` op | how it uses its last operand, and what that must stay below |
  }];
  let discardableAttrs = (ins
    "::nnc::DeviceAttr":$device,
    "::mlir::IntegerAttr":$batch,
    "::mlir::IntegerAttr":$tiling_sample,
    "::mlir::IntegerAttr":$max_batch,
    "::mlir::StringAttr":$precision,
    "::mlir::FloatAttr":$ema,
    "::mlir::DictionaryAttr":$chunk_passes,
    "::mlir::ArrayAttr":$rank_weights,
    "::mlir::IntegerAttr":$coupled_line,
    "::mlir::IntegerAttr":$pipeline_stages,
    "::mlir::UnitAttr":$recurrence,
    "::mlir::UnitAttr":$holds_matrix,
    "::mlir::UnitAttr":$outlasts_trip,
    "::mlir::UnitAttr":$exact,
    "::mlir::UnitAttr":$slope,
    "::mlir::DenseI64ArrayAttr":$bound
  );
  let hasOperationAttrVerify = 1;
  let useDefaultAttributePrinterParser = 1;
}

def DeviceParameter : AttrOrTypeParameter<"::nnc::Device", "a device"> {
  let cppAccessorType = "const ::nnc::Device &";
  let allocator = [{
    $_dst = $_self;
    $_dst.matrixUnits = $_allocator.copyInto($_self.matrixUnits);
  }];
}

def DeviceAttr : AttrDef<Nnc_Dialect, "Device"> {
  let mnemonic = "device";
  let summary = "a `Device` of dialects/Device.h";
  let description = [{
    The keys are the fields in snake case, and one that is left out has its default:

        #nnc.device<threads = 256, subgroup_size = 32, matrix_units = [<m = 16, n = 16, k = 16>]>
  }];
  let parameters = (ins DeviceParameter:$value);
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
}

#endif
