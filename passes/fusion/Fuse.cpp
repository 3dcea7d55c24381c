// Replaces each entry by a program: a kernel for each launch of its plan, and their launches.

#include "passes/partition/SingleWorkgroup.h"
#include "passes/prepare/LongLists.h"
#include "passes/fusion/Passes.h"
#include "passes/memory/Limits.h"

#include "dialects/nnc/Dialect.h"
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

// A larger batch may still want two workgroups on a multiprocessor.
void grantRoom(Launch &launch, const Setting &setting) {
  const Device &device = setting.device;
  thread::GridAttr grid = launch.grid;
  int64_t workgroups =
      grid.getFixed() + grid.getPerBlock() * ceilDiv(setting.batch, grid.getBlockRows());
  if (!device.scratchpad || workgroups > device.multiprocessors)
    return;
  int64_t room = std::min(device.sharedBytes,
                          device.sharedBytesPerMultiprocessor / std::min<int64_t>(grid.getOccupancy(), 2));
  launch.kernel.op->setSharedBudget(room);
}

thread::ProgramOp emitProgram(nn::EntryOp entry, const Twine &name,
                              MutableArrayRef<Launch> launches) {
  SymbolTable symbols(entry->getParentOp());
  auto builder = ImplicitLocOpBuilder::atBlockEnd(entry.getLoc(), entry->getBlock());
  auto program = thread::ProgramOp::create(builder, entry.getLabel(),
                                           globalsUsedBy<nn::ReadOp, nn::ReadRowsOp>(entry),
                                           globalsUsedBy<nn::WriteOp, nn::RepackOp>(entry));
  builder.createBlock(&program.getBodyRegion());
  for (auto [number, launch] : llvm::enumerate(launches)) {
    thread::KernelOp kernel = launch.kernel.op.release();
    kernel.setSymName((name + "_" + Twine(number)).str());
    symbols.insert(kernel, program->getIterator());
    launch.cost.attachTo(thread::LaunchOp::create(builder, kernel.getSymName(),
                                                  builder.getArrayAttr(launch.kernel.buffers),
                                                  launch.grid, launch.kernel.words));
  }
  return program;
}

// A scatter adds in place, so two must not share their zeros.
void giveScattersTheirTables(nn::EntryOp entry) {
  for (nn::ScatterOp scatter : entry.getOps<nn::ScatterOp>())
    if (Value table = scatter.getTable(); !table.hasOneUse())
      scatter.getTableMutable().assign(
          OpBuilder(scatter).clone(*table.getDefiningOp())->getResult(0));
}

/// Gives each program its largest batch, and the module the least of those.
void limitBatches(ModuleOp module, ArrayRef<std::pair<thread::ProgramOp, int64_t>> countable) {
  SymbolTable symbols(module);
  Builder builder(module);
  int64_t least = INT32_MAX;
  for (auto [program, most] : countable) {
    int64_t batch = std::min(most, addressableBatch(program, symbols));
    program.setMaxBatch(batch);
    least = std::min(least, batch);
  }
  attr::MaxBatch::set(module, builder.getI64IntegerAttr(least));
}

struct FusePass : impl::FusePassBase<FusePass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    cacheLongLists(module);
    nn::Globals globals(module);
    Setting setting{Device::of(module), globals, tunedBatchOf(module)};
    Buffers buffers(module, setting.device.bufferBytes);
    Footprints footprints;

    auto entries = llvm::to_vector(module.getOps<nn::EntryOp>());
    llvm::for_each(entries, giveScattersTheirTables);

    // Only `fit` finds its own inputs, and so gains from being repeated without the host.
    nn::EntryOp fit = globals.findEntry("fit");
    if (auto lone = fit && attr::Batch::of(module)
                        ? fuseAlone(fit, setting, buffers, footprints)
                        : std::nullopt)
      emitProgram(fit, fit.getSymName() + "_alone", lone->launches).setLoopAttr(lone->loop);

    SmallVector<std::pair<thread::ProgramOp, int64_t>> countable;
    for (nn::EntryOp entry : entries) {
      FailureOr<std::vector<Launch>> launches = fuseEntry(entry, setting, buffers, footprints);
      if (failed(launches))
        return signalPassFailure();
      int64_t batch = INT32_MAX;
      for (Launch &launch : *launches) {
        grantRoom(launch, setting);
        batch = std::min(batch, launch.maxBatch);
      }
      countable.emplace_back(emitProgram(entry, entry.getSymName(), *launches), batch);
      entry.erase();
    }

    if (failed(buffers.finish()))
      return signalPassFailure();
    limitBatches(module, countable);
  }
};

} // namespace
} // namespace nnc
