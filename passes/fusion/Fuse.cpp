// Replaces each entry by a program: a kernel for each stage of its plan, and their launches.

#include "passes/fusion/Passes.h"
#include "passes/fusion/Tuning.h"

#include "dialects/tile/Ops.h"
#include "passes/graph/Batches.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace nnc {
#define GEN_PASS_DEF_FUSEPASS
#include "passes/fusion/Passes.h.inc"

namespace {
using namespace fusion;

template <typename... Ops>
ArrayAttr globalsUsedBy(nn::EntryOp entry) {
  SetVector<Attribute> symbols;
  for (Operation &op : *entry.getBody())
    if (isa<Ops...>(op))
      symbols.insert(FlatSymbolRefAttr::get(entry.getContext(), globalOf(&op)));
  return ArrayAttr::get(entry.getContext(), symbols.getArrayRef());
}

void emitProgram(nn::EntryOp entry, MutableArrayRef<Launch> launches, SymbolTable &symbols) {
  auto builder = ImplicitLocOpBuilder::atBlockEnd(entry.getLoc(), entry->getBlock());
  auto program = thread::ProgramOp::create(builder, entry.getLabel(),
                                           globalsUsedBy<nn::ReadOp, nn::ReadRowsOp>(entry),
                                           globalsUsedBy<nn::WriteOp, nn::RepackOp>(entry));
  builder.createBlock(&program.getBodyRegion());
  for (auto [number, launch] : llvm::enumerate(launches)) {
    thread::KernelOp kernel = launch.kernel.op.release();
    kernel.setSymName(llvm::formatv("{0}_{1}", entry.getSymName(), number).str());
    symbols.insert(kernel, program->getIterator());
    launch.cost.attachTo(thread::LaunchOp::create(builder, kernel.getSymName(),
                                                  builder.getArrayAttr(launch.kernel.buffers),
                                                  launch.grid, launch.kernel.words));
  }
}

// A scatter adds in place, so two must not share their zeros.
void giveScattersTheirTables(nn::EntryOp entry) {
  for (nn::ScatterOp scatter : entry.getOps<nn::ScatterOp>())
    if (Value table = scatter.getTable(); !table.hasOneUse())
      scatter.getTableMutable().assign(
          OpBuilder(scatter).clone(*table.getDefiningOp())->getResult(0));
}

struct FusePass : impl::FusePassBase<FusePass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    nn::Globals globals(module);
    Setting setting{Device::of(module), globals, tunedBatchOf(module)};
    Buffers buffers(module, setting.device.bufferBytes);
    Footprints footprints;

    for (nn::EntryOp entry : llvm::to_vector(module.getOps<nn::EntryOp>())) {
      giveScattersTheirTables(entry);
      FailureOr<std::vector<Launch>> launches = fuseEntry(entry, setting, buffers, footprints);
      if (failed(launches))
        return signalPassFailure();
      SymbolTable symbols(module);
      emitProgram(entry, *launches, symbols);
      entry.erase();
    }

    FailureOr<int64_t> maxBatch = buffers.finish();
    if (failed(maxBatch))
      return signalPassFailure();
    module->setAttr("nnc.max_batch", Builder(module).getI64IntegerAttr(*maxBatch));
  }
};

} // namespace
} // namespace nnc
