// Replaces each entry by a program: a kernel for each stage of its plan, and their launches.

#include "passes/fusion/Passes.h"
#include "passes/fusion/Tuning.h"

#include "dialects/tile/Ops.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace nnc {
#define GEN_PASS_DEF_FUSEPASS
#include "passes/fusion/Passes.h.inc"

namespace {
using namespace fusion;

/// The batch that a model with no `train.batch` is tuned for.
constexpr int64_t kDefaultBatch = 4096;

template <typename... Ops>
ArrayAttr globalsUsedBy(nn::EntryOp entry) {
  SetVector<Attribute> symbols;
  for (Operation &op : *entry.getBody())
    if (isa<Ops...>(op))
      symbols.insert(FlatSymbolRefAttr::get(entry.getContext(), globalOf(&op)));
  return ArrayAttr::get(entry.getContext(), symbols.getArrayRef());
}

void emitProgram(nn::EntryOp entry, const Plan &plan, const Setting &setting, Buffers &buffers,
                 SymbolTable &symbols) {
  Scratch scratch(plan, buffers);
  auto builder = ImplicitLocOpBuilder::atBlockEnd(entry.getLoc(), entry->getBlock());
  auto program = thread::ProgramOp::create(builder, entry.getLabel(),
                                           globalsUsedBy<nn::ReadOp, nn::ReadRowsOp>(entry),
                                           globalsUsedBy<nn::WriteOp, nn::RepackOp>(entry));
  builder.createBlock(&program.getBodyRegion());
  for (auto [number, regions] : llvm::enumerate(plan.stages())) {
    auto [owned, bound] = emitKernel(regions, setting, plan, scratch);
    thread::KernelOp kernel = owned.release();
    kernel.setSymName(llvm::formatv("{0}_{1}", entry.getSymName(), number).str());
    symbols.insert(kernel, program->getIterator());
    thread::LaunchOp::create(builder, kernel.getSymName(), builder.getArrayAttr(bound),
                             gridFor(regions, setting));
  }
}

struct FusePass : impl::FusePassBase<FusePass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    Buffers buffers(module);
    StringAttr scratch = buffers.scratch();
    nn::Globals globals(module);
    auto tuned = module->getAttrOfType<IntegerAttr>("nnc.batch");
    Setting setting{Device::of(module), globals, tuned ? tuned.getInt() : kDefaultBatch};

    SymbolTable symbols(module);
    for (nn::EntryOp entry : llvm::to_vector(module.getOps<nn::EntryOp>())) {
      std::unique_ptr<Plan> plan = planEntry(entry, setting, scratch);
      if (!plan)
        return signalPassFailure();
      emitProgram(entry, *plan, setting, buffers, symbols);
      symbols.erase(entry);
    }

    FailureOr<int64_t> maxBatch = buffers.maxBatch(setting.device.bufferBytes);
    if (failed(maxBatch))
      return signalPassFailure();
    module->setAttr("nnc.max_batch", Builder(module).getI64IntegerAttr(*maxBatch));
  }
};

} // namespace
} // namespace nnc
