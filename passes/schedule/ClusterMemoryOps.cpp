// As emitted, each load is waited for alone, and each copy to shared memory has a barrier to
// itself. This pass moves every op to the earliest phase in which it can run, where a phase ends at
// a barrier. Independent loads are then in flight together, and independent copies share a barrier.
// Needs: layouts, and that a launch reads nothing from device memory that it has written itself.

#include "passes/schedule/Footprint.h"
#include "passes/schedule/Latency.h"
#include "passes/schedule/Rewrites.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace nnc {
namespace {

/// Tiles may fill this share of a thread's registers; addresses and maps need the rest.
constexpr double kShareOfRegisters = 0.6;

bool writes(Operation *op) { return isa<tile::StoreOp, tile::AtomicOp>(op); }

bool canMove(Operation *op) {
  return op->getNumRegions() == 0 && !op->hasTrait<OpTrait::IsTerminator>() &&
         (isPure(op) || isa<tile::LoadOp>(op) || (writes(op) && op->use_empty()));
}

/// Reorders consecutive ops, all of which can move.
void order(ArrayRef<Operation *> ops) {
  DenseMap<Operation *, int64_t> phases;
  int64_t lastRead = 0;
  auto settle = [&](Operation *op, int64_t phase) {
    for (Value operand : op->getOperands())
      if (auto from = phases.find(operand.getDefiningOp()); from != phases.end())
        phase = std::max(phase, from->second + isa<tile::ToSharedOp>(from->first));
    phases[op] = phase;
    if (isa<tile::LoadOp>(op) ||
        llvm::any_of(op->getOperands(), [](Value v) { return v.getDefiningOp<tile::WindowOp>(); }))
      lastRead = std::max(lastRead, phase);
  };
  // A write may overwrite what is read, so it follows all reads. Only atomics write an element
  // twice.
  for (Operation *op : ops)
    if (!writes(op))
      settle(op, 0);
  for (Operation *op : llvm::make_filter_range(ops, writes))
    settle(op, lastRead);

  // Within a phase, loads come first and all that is written comes last. A driver can reorder what
  // lies between, but seldom knows that a read may pass a write.
  DenseSet<Operation *> urgent;
  for (Operation *op : llvm::reverse(ops))
    if (isa<tile::LoadOp>(op) || llvm::any_of(op->getUsers(), [&](Operation *user) {
          return urgent.contains(user) && phases.at(user) == phases.at(op);
        }))
      urgent.insert(op);
  auto rank = [&](Operation *op) {
    int within = urgent.contains(op) ? 0 : writes(op) ? 3 : isa<tile::ToSharedOp>(op) ? 2 : 1;
    return std::pair(phases.at(op), within);
  };
  auto sorted = llvm::to_vector(ops);
  llvm::stable_sort(sorted, [&](Operation *a, Operation *b) { return rank(a) < rank(b); });
  Block *block = ops.back()->getBlock();
  auto end = std::next(ops.back()->getIterator());
  for (Operation *op : sorted)
    op->moveBefore(block, end);
}

void order(Block &block) {
  SmallVector<Operation *> run;
  auto finishRun = [&] {
    if (!run.empty())
      order(std::exchange(run, {}));
  };
  for (Operation *op : llvm::to_vector(llvm::make_pointer_range(block))) {
    if (canMove(op))
      run.push_back(op);
    else
      finishRun();
    if (auto loop = dyn_cast<scf::ForOp>(op))
      order(*loop.getBody());
  }
  finishRun();
}

// Moves the copies of weights out of the first loop over work items. Its bounds depend on the batch
// size, which is loaded, so the copies then overlap with that load.
void hoistWeights(Block &body) {
  auto loops = body.getOps<scf::ForOp>();
  if (loops.empty() || !(*loops.begin()).getStep().getDefiningOp<thread::WorkgroupsOp>())
    return;
  scf::ForOp items = *loops.begin();
  for (auto copy : llvm::to_vector(items.getOps<tile::ToSharedOp>())) {
    auto window = copy.getSource().getDefiningOp<tile::WindowOp>();
    if (!window || !items.isDefinedOutsideOfLoop(window.getOffset()))
      continue;
    if (items->isAncestor(window))
      window->moveBefore(items);
    copy->moveBefore(items);
  }
}

} // namespace

void clusterMemoryOps(thread::KernelOp kernel, const Device &device) {
  std::optional<int64_t> budget = sharedBudgetOf(kernel);
  int64_t copies = 0;
  kernel.walk([&](tile::ToSharedOp copy) { copies += copy.getDirect(); });
  // Other workgroups hide some waits, but not a chain of copies from memory, as attention has.
  if (!budget && copies < 2)
    return;
  OwningOpRef<thread::KernelOp> ordered(kernel.clone());
  if (budget)
    hoistWeights(*ordered->getBody());
  order(*ordered->getBody());
  Footprint after = measureLaidOut(*ordered, device);
  bool fits = double(after.registers) <= kShareOfRegisters * double(device.registers) &&
              after.sharedBytes() <= budget.value_or(device.sharedBytes);
  auto threads = int64_t(kernel.getThreads());
  if (fits && (budget || after.occupancy(device, threads) >=
                             measureLaidOut(kernel, device).occupancy(device, threads)))
    kernel.getBodyRegion().takeBody(ordered->getBodyRegion());
}

} // namespace nnc
