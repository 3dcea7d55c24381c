#include "passes/schedule/Passes.h"

#include "passes/schedule/Latency.h"
#include "passes/schedule/Layouts.h"
#include "passes/schedule/Probe.h"
#include "passes/schedule/Rewrites.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace nnc {
#define GEN_PASS_DEF_JOINLAUNCHESPASS
#define GEN_PASS_DEF_ROLLLOOPSPASS
#define GEN_PASS_DEF_SPLITPRODUCTSPASS
#define GEN_PASS_DEF_PROMOTETOSHAREDPASS
#define GEN_PASS_DEF_PIPELINELOOPSPASS
#define GEN_PASS_DEF_ASSIGNLAYOUTSPASS
#define GEN_PASS_DEF_LOADAHEADPASS
#define GEN_PASS_DEF_SHORTENSTEPSPASS
#define GEN_PASS_DEF_CLUSTERMEMORYOPSPASS
#define GEN_PASS_DEF_ALLOCATESHAREDPASS
#define GEN_PASS_DEF_INSERTBARRIERSPASS
#define GEN_PASS_DEF_DISTRIBUTEPASS
#define GEN_PASS_DEF_KEEPINSHAREDPASS
#define GEN_PASS_DEF_BRANCHONSELECTSPASS
#define GEN_PASS_DEF_HOISTLOADSPASS
#define GEN_PASS_DEF_ADDPROBEPASS
#include "passes/schedule/Passes.h.inc"

namespace {

struct JoinLaunchesPass : impl::JoinLaunchesPassBase<JoinLaunchesPass> {
  void runOnOperation() override { joinLaunches(getOperation(), Device::of(getOperation())); }
};

struct RollLoopsPass : impl::RollLoopsPassBase<RollLoopsPass> {
  void runOnOperation() override { rollLoops(getOperation()); }
};

struct SplitProductsPass : impl::SplitProductsPassBase<SplitProductsPass> {
  void runOnOperation() override { splitProducts(getOperation(), Device::of(getOperation())); }
};

struct PromoteToSharedPass : impl::PromoteToSharedPassBase<PromoteToSharedPass> {
  void runOnOperation() override { promoteToShared(getOperation(), Device::of(getOperation())); }
};

struct PipelineLoopsPass : impl::PipelineLoopsPassBase<PipelineLoopsPass> {
  void runOnOperation() override { pipelineLoops(getOperation(), Device::of(getOperation())); }
};

struct AssignLayoutsPass : impl::AssignLayoutsPassBase<AssignLayoutsPass> {
  void runOnOperation() override {
    Device device = Device::of(getOperation());
    if (failed(checkMatrixUnits(getOperation(), device)))
      return signalPassFailure();
    assignLayouts(getOperation(), device);
  }
};

struct LoadAheadPass : impl::LoadAheadPassBase<LoadAheadPass> {
  void runOnOperation() override { loadAhead(getOperation(), Device::of(getOperation())); }
};

struct ShortenStepsPass : impl::ShortenStepsPassBase<ShortenStepsPass> {
  void runOnOperation() override { shortenSteps(getOperation(), Device::of(getOperation())); }
};

struct ClusterMemoryOpsPass : impl::ClusterMemoryOpsPassBase<ClusterMemoryOpsPass> {
  void runOnOperation() override { clusterMemoryOps(getOperation(), Device::of(getOperation())); }
};

struct AllocateSharedPass : impl::AllocateSharedPassBase<AllocateSharedPass> {
  void runOnOperation() override { allocateShared(getOperation(), Device::of(getOperation())); }
};

struct InsertBarriersPass : impl::InsertBarriersPassBase<InsertBarriersPass> {
  void runOnOperation() override { insertBarriers(getOperation(), Device::of(getOperation())); }
};

struct DistributePass : impl::DistributePassBase<DistributePass> {
  void runOnOperation() override { distribute(getOperation(), Device::of(getOperation())); }
};

// Thread code is long, and saying that nothing changed spares it another run of the verifier.
struct KeepInSharedPass : impl::KeepInSharedPassBase<KeepInSharedPass> {
  void runOnOperation() override {
    if (!keepInShared(getOperation()))
      markAllAnalysesPreserved();
  }
};

struct BranchOnSelectsPass : impl::BranchOnSelectsPassBase<BranchOnSelectsPass> {
  void runOnOperation() override {
    if (!branchOnSelects(getOperation()))
      markAllAnalysesPreserved();
  }
};

struct HoistLoadsPass : impl::HoistLoadsPassBase<HoistLoadsPass> {
  void runOnOperation() override {
    if (!hoistLoads(getOperation(), Device::of(getOperation())))
      markAllAnalysesPreserved();
  }
};

struct AddProbePass : impl::AddProbePassBase<AddProbePass> {
  void runOnOperation() override { addProbe(getOperation(), Device::of(getOperation())); }
};

} // namespace

void addPlacementPasses(OpPassManager &passes) {
  passes.addPass(createJoinLaunchesPass());
  OpPassManager &kernels = passes.nest<thread::KernelOp>();
  kernels.addPass(createRollLoopsPass());
  kernels.addPass(createSplitProductsPass());
  kernels.addPass(createPromoteToSharedPass());
  kernels.addPass(createPipelineLoopsPass());
  kernels.addPass(createAssignLayoutsPass());
  kernels.addPass(createLoadAheadPass());
  kernels.addPass(createShortenStepsPass());
  kernels.addPass(createClusterMemoryOpsPass());
  kernels.addPass(createAllocateSharedPass());
  kernels.addPass(createInsertBarriersPass());
}

void addSchedulePasses(OpPassManager &passes) {
  addPlacementPasses(passes);
  OpPassManager &kernels = passes.nest<thread::KernelOp>();
  kernels.addPass(createDistributePass());
  kernels.addPass(createKeepInSharedPass());
  kernels.addPass(createBranchOnSelectsPass());
  kernels.addPass(createHoistLoadsPass());
}

void eraseDeadOps(Block &block) {
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(block))) {
    if (isOpTriviallyDead(&op))
      op.erase();
    else if (auto loop = dyn_cast<scf::ForOp>(op))
      eraseDeadOps(*loop.getBody());
  }
}

} // namespace nnc
