include "mlir/Pass/PassBase.td"

class KernelPass<string flag> : Pass<flag, "::nnc::thread::KernelOp"> {
  let dependentDialects = ["::nnc::tile::TileDialect", "::mlir::scf::SCFDialect",
                           "::mlir::math::MathDialect", "::mlir::vector::VectorDialect"];
}

def JoinLaunchesPass : Pass<"tile-join-launches", "::mlir::ModuleOp"> {
  let summary = "Turns each program that has a `loop` into one persistent kernel";
  let dependentDialects = ["::mlir::scf::SCFDialect"];
}

def RollLoopsPass : KernelPass<"tile-roll-loops"> {
  let summary = "Makes one loop of consecutive loops over work items that differ only in scalars";
}

def SplitProductsPass : KernelPass<"tile-split-products"> {
  let summary = "Makes a tf32 matmul of three narrow ones, where cooperative matrices must load it";
}

def PromoteToSharedPass : KernelPass<"tile-promote-to-shared"> {
  let summary = "Decides which tiles get a copy in shared memory";
  let description = [{
    Operands of matmuls and gathers are copied, but for rows that a warp can multiply from its own
    registers. A tile that would stay in registers across several matmuls, such as an activation
    that the backward pass needs, is read back from shared memory instead.
  }];
}

def PipelineLoopsPass : KernelPass<"tile-pipeline-loops"> {
  let summary = "Software-pipelines the operands of matmuls in loops with `nnc.pipeline_stages`";
}

def AssignLayoutsPass : KernelPass<"tile-assign-layouts"> {
  let summary = "Gives every tile a layout";
  let description = [{
    Layouts propagate from the matmuls. What no matmul constrains is recomputed in each layout that
    wants it. Any other change of layout, and any reduction across threads that shuffles cannot do,
    becomes a `tile.to_shared` and a `tile.from_shared`.
  }];
}

def LoadAheadPass : KernelPass<"tile-load-ahead"> {
  let summary = "Starts a loop's loads some matmuls before their use, where registers are free";
}

def ShortenStepsPass : KernelPass<"tile-shorten-steps"> {
  let summary = "Loads a recurrence's tiles a step ahead, and its weights once, where registers are free";
}

def ClusterMemoryOpsPass : KernelPass<"tile-cluster-memory-ops"> {
  let summary = "Moves independent loads and copies together, in a kernel with a `shared_budget`";
}

def AllocateSharedPass : KernelPass<"tile-allocate-shared"> {
  let summary = "Gives each matrix in shared memory an offset, reusing the space of dead ones";
}

def InsertBarriersPass : KernelPass<"tile-insert-barriers"> {
  let summary = "Puts a barrier before each access to shared memory that could race";
}

def DistributePass : KernelPass<"tile-distribute"> {
  let summary = "Turns tile code with layouts into the code of one thread";
}

def KeepInSharedPass : KernelPass<"thread-keep-in-shared"> {
  let summary = "Moves a kernel's `residents` to shared memory for the length of a launch";
}

def BranchOnSelectsPass : KernelPass<"thread-branch-on-selects"> {
  let summary = "Skips costly integer work that all threads discard, given a `shared_budget`";
}

def AddProbePass : Pass<"thread-add-probe", "::mlir::ModuleOp"> {
  let summary = "Adds the entry that checks what kernels assume, but no specification promises";
  let dependentDialects = ["::nnc::thread::ThreadDialect", "::mlir::arith::ArithDialect",
                           "::mlir::math::MathDialect", "::mlir::vector::VectorDialect"];
}

def HoistLoadsPass : KernelPass<"thread-hoist-loads"> {
  let summary = "Moves loads from read-only buffers above a barrier, beside cooperative matrices";
}
