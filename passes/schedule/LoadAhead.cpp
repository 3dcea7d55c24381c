// A loop of matmuls leaves few threads to a multiprocessor, and barriers keep those in step, so all
// of them wait for a load together. Here a load starts some matmuls before its use, if need be in
// the trip before, and its tile waits in registers.
// Needs: layouts, and that a launch reads nothing from device memory that it has written itself.

#include "dialects/nnc/Dialect.h"
#include "passes/schedule/Copies.h"
#include "passes/schedule/Footprint.h"
#include "passes/schedule/Recipe.h"
#include "passes/schedule/Rewrites.h"

namespace nnc {
namespace {

class Hoister {
public:
  explicit Hoister(scf::ForOp loop) : loop(loop), dots(loop.getOps<tile::DotOp>()) {}

  /// False if no load moves.
  bool run(int64_t distance) {
    SmallVector<Recipe> wrapped;
    bool moved = false;
    for (auto load : llvm::to_vector(loop.getOps<tile::LoadOp>())) {
      std::optional<Recipe> recipe = Recipe::of(load, loop);
      if (dots.empty() || !recipe || isCopied(load) || !tile::extentOf(load.getType()).isFull())
        continue;
      int64_t before =
          llvm::count_if(dots, [&](tile::DotOp dot) { return dot->isBeforeInBlock(load); });
      // With a multiprocessor for each workgroup, a loop over tiles seldom has a second trip.
      if (before == 0 && !loop.getStaticTripCount() &&
          loop->getParentOfType<thread::KernelOp>().getSharedBudget())
        continue;
      moved = true;
      if (before == 0)
        wrapped.push_back(*recipe);
      else
        recipe->moveBefore(dots[std::max<int64_t>(before - distance, 0)]);
    }
    if (!wrapped.empty())
      loadInTripBefore(loop, wrapped, dots[std::max<int64_t>(std::ssize(dots) - distance, 0)]);
    return moved;
  }

private:
  scf::ForOp loop;
  SmallVector<tile::DotOp> dots;
};

} // namespace

void loadAhead(thread::KernelOp kernel, const Device &device) {
  // Two matmuls of a fused kernel take about as long as a load from device memory.
  constexpr int64_t kDistance = 2;
  auto threads = int64_t(kernel.getThreads());
  std::optional<Footprint> before;
  for (int64_t distance = kDistance; distance > 0; --distance) {
    OwningOpRef<thread::KernelOp> trial(kernel.clone());
    bool moved = false;
    trial->walk([&](scf::ForOp loop) {
      moved |= !attr::Recurrence::of(loop) && Hoister(loop).run(distance);
    });
    if (!moved)
      return;
    eraseDeadOps(*trial->getBody());
    if (!before)
      before = measureLaidOut(kernel, device);
    Footprint after = measureLaidOut(*trial, device);
    bool isFree = after.registers <= before->registers ||
                  (after.registers + 2 * kSpareRegisters <= device.registers &&
                   after.occupancy(device, threads) == before->occupancy(device, threads));
    if (isFree && after.sharedBytes() <= before->sharedBytes())
      return kernel.getBodyRegion().takeBody(trial->getBodyRegion());
  }
}

} // namespace nnc
