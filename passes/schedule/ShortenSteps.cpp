// The steps of a recurrence run one after another, so whatever a step waits for adds to the
// launch's time. Where registers are free, a step loads the tiles of the next one, and the
// fragments of its weights are loaded once for all.
// Needs: layouts, and that a launch reads nothing from device memory that it has written itself.

#include "dialects/nnc/Dialect.h"
#include "passes/schedule/Copies.h"
#include "passes/schedule/Footprint.h"
#include "passes/schedule/Layouts.h"
#include "passes/schedule/Recipe.h"
#include "passes/schedule/Rewrites.h"

namespace nnc {
namespace {

SmallVector<scf::ForOp> recurrencesOf(thread::KernelOp kernel) {
  SmallVector<scf::ForOp> loops;
  kernel.walk([&](scf::ForOp loop) {
    if (attr::Recurrence::of(loop))
      loops.push_back(loop);
  });
  return loops;
}

void loadStepAhead(scf::ForOp loop) {
  SmallVector<Recipe> loads;
  for (tile::LoadOp load : loop.getOps<tile::LoadOp>())
    if (std::optional<Recipe> recipe = Recipe::of(load, loop);
        recipe && !recipe->gathers() && !isCopied(load))
      loads.push_back(*recipe);
  if (!loads.empty())
    loadInTripBefore(loop, loads, &loop.getBody()->front());
}

/// The registers that a thread's fragments of the weights take; 0 if it cannot hold them.
int64_t registersForMatrix(tile::DotOp dot, scf::ForOp loop, const LayoutChooser &layouts,
                           const Device &device) {
  Geometry result(dot.getType(), device);
  auto matrix = dyn_cast<tile::MatrixType>(dot.getB().getType());
  if (!matrix || !loop.isDefinedOutsideOfLoop(dot.getB()) || dot.getSplit() ||
      result.kind != tile::LayoutKind::Fragments || layouts.usesWarpgroups(dot))
    return 0;
  int64_t depth = dot.getTransposeB() ? matrix.getCols() : matrix.getRows();
  return result.repeats.cols * ceilDiv(depth, result.block.cols) * result.elements *
         bytesOf(matrix.getElement()) / 4;
}

} // namespace

void shortenSteps(thread::KernelOp kernel, const Device &device) {
  if (recurrencesOf(kernel).empty())
    return;
  auto threads = int64_t(kernel.getThreads());
  OwningOpRef<thread::KernelOp> trial(kernel.clone());
  Footprint footprint = measureLaidOut(*trial, device);
  // A launch with a shared budget has a multiprocessor for each workgroup.
  int64_t occupancy = kernel.getSharedBudget() ? 1 : footprint.occupancy(device, threads);
  auto fits = [&](const Footprint &needed) {
    return needed.occupancy(device, threads) >= occupancy &&
           needed.registers + 2 * kSpareRegisters <=
               std::min(device.registers, device.registersPerMultiprocessor / threads);
  };

  llvm::for_each(recurrencesOf(*trial), loadStepAhead);
  eraseDeadOps(*trial->getBody());
  if (Footprint ahead = measureLaidOut(*trial, device); fits(ahead)) {
    footprint = ahead;
    kernel.getBodyRegion().takeBody(trial->getBodyRegion());
  }

  LayoutChooser layouts(kernel, device);
  for (scf::ForOp loop : recurrencesOf(kernel)) {
    Footprint holding = footprint;
    for (tile::DotOp dot : loop.getOps<tile::DotOp>()) {
      int64_t registers = registersForMatrix(dot, loop, layouts, device);
      holding.registers += registers;
      if (registers != 0 && fits(holding))
        attr::HoldsMatrix::set(dot, UnitAttr::get(kernel.getContext()));
    }
  }
}

} // namespace nnc
