include "mlir/Pass/PassBase.td"

def ExpandScattersPass : Pass<"nn-expand-scatters", "::nnc::nn::EntryOp"> {
  let summary = "Leaves only scatters into zeros: of integers, or of floats in slices";
}

def SplitJoinsPass : Pass<"nn-split-joins", "::nnc::nn::EntryOp"> {
  let summary = "Gives each part of a join that a layer reads a matmul of its own, in both passes";
  let description = [{
    Only with many rows, on a device where values pass from matmul to matmul in registers; or for
    the windows of a join along run-time sizes. It runs before `nn-narrow`, so that each part is
    narrowed by itself.
  }];
}

def NormalizeSumsPass : Pass<"nn-normalize-sums", "::nnc::nn::EntryOp"> {
  let summary = "Leaves only the forms of reduction and contraction that fusion places";
  let description = [{
    Afterwards the batch is the first axis of every reduction and contraction that has one, and:

    - a reduction is over leading axes only, or leaves the first axis alone;
    - a contraction sums over the same leading axes of both operands (a weight's gradient), or over
      the last axes of its left operand, against a right one with no batch (a layer), or has groups
      (attention); small groups become products of elements, and short sums between other axes maps;
    - `nn.all_finite` reads only sums over leading axes, and `nn.concat` has at most three parts.

    On a GPU, a sum over rows of a value that a weight's gradient reads too (the gradient of a bias)
    becomes a contraction with ones, which reads the same copy in shared memory. A tf32 contraction
    would round the terms, so there the sum stays.
  }];
}

def PadChannelsPass : Pass<"nn-pad-channels", "::nnc::nn::EntryOp"> {
  let summary = "Gives a large image whole runs of 16 bytes, where a matrix unit reads its windows";
}

def PackWeightsPass : Pass<"nn-pack-weights", "::mlir::ModuleOp"> {
  let summary = "Gives each layer's matrix the order that the device reads fastest";
  let description = [{
    A contraction over the last axes becomes an `nn.matmul`. Where its matrix is a parameter, the
    packed copy is a cache: `prepare` fills it, and every entry that writes the parameter keeps it
    up to date. Any other matrix is packed where it is used.
  }];
}

def ChooseHalfSumsPass : Pass<"nn-choose-half-sums", "::nnc::nn::EntryOp"> {
  let summary = "Lets a matmul whose result only lives on as f16 use packed f16 arithmetic";
  let description = [{
    Sets `half_sums`, on a device with `packed_halves`. It is set before fusion, so that all copies
    of a matmul round alike.
  }];
}

def FormMultiplyAddsPass : Pass<"nn-form-multiply-adds", "::nnc::nn::EntryOp"> {
  let summary = "Fuses each product of floats with the sum that is its only reader";
  let description = [{
    Needs: no two ops for one value. Afterwards every map rounds its result, on every target, so a
    value that is computed twice comes out the same twice.
  }];
}

def CacheLongListsPass : Pass<"nn-cache-long-lists", "::mlir::ModuleOp"> {
  let summary = "Has `init` write each long list of numbers to a cache, which other entries read";
}

def UnshareTablesPass : Pass<"nn-unshare-tables", "::nnc::nn::EntryOp"> {
  let summary = "Gives each scatter a table of zeros of its own, as it adds to that in place";
}

def CheckGradientsPass : Pass<"plan-check-gradients", "::mlir::ModuleOp"> {
  let summary = "Marks the sums that gradients are made of with `plan.checked`";
  let description = [{
    A training step checks these sums for overflow. An entry that only writes gradients then checks
    them too, and so can share the step's kernels.
  }];
  let dependentDialects = ["::nnc::plan::PlanDialect"];
}

def GatherLoopsPass : Pass<"nn-gather-loops", "::nnc::nn::EntryOp"> {
  let summary = "Makes the ops of each loop stand together, behind all that they read";
}

def UpdateTouchedRowsPass : Pass<"nn-update-touched-rows", "::nnc::nn::EntryOp"> {
  let summary = "Keeps a step to those rows of a large table that its batch looks up";
  let description = [{
    That is right where the other rows stay as they are, as with `sparse` or with plain SGD.
  }];
}

def ShareTapsPass : Pass<"nn-share-taps", "::nnc::nn::EntryOp"> {
  let summary = "Moves taps of a convolution's weight gradient to its narrower operand";
}

def SplitDepthPass : Pass<"nn-split-depth", "::nnc::nn::EntryOp"> {
  let summary = "Cuts a deep matmul with few tiles into parts, which different workgroups take";
}
