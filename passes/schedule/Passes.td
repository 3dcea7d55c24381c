include "mlir/Pass/PassBase.td"

class KernelPass<string flag> : Pass<flag, "::nnc::thread::KernelOp"> {
  let dependentDialects = ["::nnc::tile::TileDialect", "::mlir::scf::SCFDialect",
                           "::mlir::math::MathDialect", "::mlir::vector::VectorDialect"];
}

def JoinLaunchesPass : Pass<"tile-join-launches", "::mlir::ModuleOp"> {
  let summary = "Makes one kernel, with a loop, of each program that has an `loop`";
  let dependentDialects = ["::mlir::scf::SCFDialect"];
}

def PlaceTilesPass : KernelPass<"tile-place"> {
  let summary = "Decides which tiles get a copy in shared memory";
  let description = [{
    Operands of products and gathers are staged, but for rows that a warp can multiply from its own
    registers. A tile that would stay in registers across several products, such as an activation
    that the backward pass needs, is fetched from shared memory instead.
  }];
}

def PipelineLoopsPass : KernelPass<"tile-pipeline-loops"> {
  let summary = "Copies the operands of a loop's products some trips before they are multiplied";
}

def AssignLayoutsPass : KernelPass<"tile-assign-layouts"> {
  let summary = "Gives every tile a layout";
  let description = [{
    Layouts spread from the products. What no product constrains is computed anew in each layout
    that wants it; any other change of layout, and any reduction across threads that shuffles cannot
    do, becomes a `tile.to_shared` and a `tile.from_shared`.
  }];
}

def OrderByWaitsPass : KernelPass<"tile-order-by-waits"> {
  let summary = "Moves loads and stages together, in a kernel that has `shared_budget` for it";
}

def AllocateSharedPass : KernelPass<"tile-allocate-shared"> {
  let summary = "Gives each staged matrix an offset, reusing the room of those that are dead";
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
  let summary = "Skips costly integer work that all threads discard, in a kernel with `shared_budget`";
}

def HoistLoadsPass : KernelPass<"thread-hoist-loads"> {
  let summary = "Moves loads from read-only buffers above a barrier, beside cooperative matrices";
}
