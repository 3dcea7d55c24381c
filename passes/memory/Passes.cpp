#include "passes/memory/Passes.h"

#include "passes/memory/Allocate.h"
#include "passes/plan/PlanIR.h"

namespace nnc {
#define GEN_PASS_DEF_PLACEGLOBALSPASS
#define GEN_PASS_DEF_ALLOCATEPASS
#include "passes/memory/Passes.h.inc"

namespace {
using namespace fusion;

struct PlaceGlobalsPass : impl::PlaceGlobalsPassBase<PlaceGlobalsPass> {
  void runOnOperation() override {
    placeGlobals(getOperation(), Device::of(getOperation()).bufferBytes);
  }
};

/// A loop keeps its scratch memory on chip, so it is told how much of each buffer that is.
void recordScratch(nn::EntryOp entry, thread::LoopAttr loop, const NewBuffers &buffers) {
  Builder b(entry);
  NamedAttrList sizes;
  for (const NewBuffers::Buffer &buffer : buffers.all())
    sizes.set(buffer.symbol,
              b.getI64IntegerAttr(buffer.bytes + buffer.bytesPerRow * loop.getMaxBatch()));
  plan::dialectOf(entry).getLoopAttrHelper().setAttr(
      entry, b.getAttr<thread::LoopAttr>(loop.getMaxBatch(), loop.getMaxRuns(),
                                         b.getDictionaryAttr(sizes)));
}

struct AllocatePass : impl::AllocatePassBase<AllocatePass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    nn::Globals globals(module);
    int64_t limit = arenaLimit(module, Device::of(module).bufferBytes);
    NewBuffers buffers(module);
    // The arena that nearly every entry uses comes first, whichever entries a bundle has.
    buffers.arena("scratch", 0);
    for (nn::EntryOp entry : module.getOps<nn::EntryOp>()) {
      FailureOr<Plan> plan = readPlan(entry, Decided::Tilings);
      if (failed(plan))
        return signalPassFailure();
      plan->addresses = allocateScratch(*plan, Setting::of(entry, globals), limit, buffers);
      writePlan(*plan);
      if (thread::LoopAttr loop = loopOf(entry))
        recordScratch(entry, loop, buffers);
    }
    buffers.create();
    if (failed(checkBuffers(module)))
      signalPassFailure();
  }
};

} // namespace
} // namespace nnc
