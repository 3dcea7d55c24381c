#include "passes/schedule/Footprint.h"

#include "passes/schedule/Copies.h"
#include "passes/schedule/Epilogues.h"
#include "passes/schedule/Layouts.h"
#include "passes/schedule/Rewrites.h"
#include "passes/schedule/Timeline.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

#include <map>

namespace nnc {
namespace {

int64_t registersOf(Value value, const Device &device) {
  auto tile = dyn_cast<tile::TileType>(value.getType());
  if (!tile || isa_and_present<tile::BroadcastOp, tile::IotaOp>(value.getDefiningOp()))
    return 0;
  if (value.getDefiningOp() && isCopied(value.getDefiningOp()))
    return 0;
  Geometry geometry(tile, device);
  auto count = int64_t(geometry.slots().size());
  bool paired = geometry.kind == tile::LayoutKind::Fragments && bytesOf(tile.getElement()) == 2;
  // Truth values have registers of their own.
  return tile.getElement().isInteger(1) ? 0 : paired ? ceilDiv(count, 2) : count;
}

/// A split product sums its high and its other parts in registers of their own, and holds both
/// parts of its operands. An opaque operand may take as many as an accumulator, as on RDNA 3, and
/// so do the positions of its elements.
int64_t workingRegisters(tile::DotOp dot, const Device &device) {
  Geometry result(dot.getType(), device);
  if (result.kind == tile::LayoutKind::Opaque)
    return result.elements * (result.repeats.rows + result.repeats.cols + 1);
  if (!dot.getSplit() || result.kind != tile::LayoutKind::Fragments)
    return 0;
  return (dot.getSum() ? 2 : 1) * registersOf(dot, device) +
         2 * result.elements * (result.repeats.rows + 1);
}

/// Without asynchronous copies, a pipelined loop holds its next operands in registers, beside the
/// present ones' fragments.
int64_t registersInFlight(thread::KernelOp kernel, const Device &device) {
  int64_t most = 0;
  kernel.walk([&](tile::DotOp dot) {
    auto copies = dot->getBlock()->getOps<tile::AsyncCopyOp>();
    if (device.asyncCopies || copies.empty() || !holdsFragments(dot.getType()))
      return;
    int64_t bytes = 0;
    for (tile::AsyncCopyOp copy : copies) {
      auto [rows, cols] = tile::extentOf(copy.getSource().getType());
      bytes += rows * cols * bytesOf(tile::elementOf(copy.getSource().getType()));
    }
    Geometry result(dot.getType(), device);
    most = std::max(
        most, registersOf(dot, device) + bytes / 4 / int64_t(kernel.getThreads()) +
                  result.elements / 2 *
                      (result.repeats.rows +
                       (dot.getTransposeA() || result.holders.cols > 1 ? result.repeats.cols : 1)));
  });
  return most;
}

// A chain of maps is computed element by element, as are the stores that end an epilogue. So only
// the other ops count.
int64_t peakRegisters(thread::KernelOp kernel, const Device &device) {
  Timeline timeline(kernel);
  std::map<int64_t, int64_t> changes;
  DenseSet<int64_t> moments;
  DenseSet<Block *> streaming;
  auto count = [&](Value value) {
    auto [first, last] = timeline.lifeOf(value);
    // A matmul's left operand stays live while it runs, and its accumulator is updated in place.
    for (OpOperand &use : value.getUses())
      if (isa<tile::DotOp>(use.getOwner()) && use.getOperandNumber() == 0)
        last = std::max(last, timeline.startOf(use.getOwner()) + 1);
    changes[first] += registersOf(value, device);
    changes[last] -= registersOf(value, device);
  };
  kernel.getBody()->walk([&](Operation *op) {
    // The streamed loads of an epilogue share their registers, so the first stands for all.
    auto load = dyn_cast<tile::LoadOp>(op);
    if (load && isStreamed(load) && !device.hasCooperativeMatrices()) {
      int64_t held = std::min(registersOf(load, device), kStreamedRegisters);
      changes[timeline.startOf(op)] += held;
      changes[timeline.startOf(op) + 1] -= held;
      if (streaming.insert(op->getBlock()).second)
        moments.insert(timeline.startOf(op));
      return;
    }
    llvm::for_each(op->getResults(), count);
    if (auto loop = dyn_cast<scf::ForOp>(op))
      llvm::for_each(loop.getRegionIterArgs(), count);
    if (auto dot = dyn_cast<tile::DotOp>(op)) {
      changes[timeline.startOf(op)] += workingRegisters(dot, device);
      changes[timeline.startOf(op) + 1] -= workingRegisters(dot, device);
    }
    // A driver takes cooperative matrices apart whole.
    bool storesFragments = isa<tile::StoreOp>(op) && holdsFragments(op->getOperand(0).getType()) &&
                           !device.hasCooperativeMatrices();
    if (!isa<tile::MapOp>(op) && !storesFragments)
      moments.insert(timeline.startOf(op));
  });

  int64_t live = 0, peak = 0;
  for (auto [moment, change] : changes) {
    live += change;
    if (moments.contains(moment))
      peak = std::max(peak, live);
  }
  return peak;
}

} // namespace

int64_t Footprint::sharedBytes() const {
  int64_t bytes = 0;
  for (auto [element, count] : shared)
    bytes += count * bytesOf(element);
  return bytes;
}

int64_t Footprint::occupancy(const Device &device, int64_t threads, int64_t spare) const {
  constexpr int64_t kSharedOverhead = 1024;
  int64_t all = std::min(registers + spare + kSpareRegisters, device.registers);
  int64_t byShared = device.sharedBytesPerMultiprocessor / (sharedBytes() + kSharedOverhead);
  // Shared memory is taken from the first cache, whose last part is worth more than yet another
  // workgroup.
  if (constexpr int64_t kEnough = 4; byShared > kEnough && device.hasRates())
    byShared = std::max(kEnough, device.sharedBytesPerMultiprocessor * 7 / 8 /
                                     (sharedBytes() + kSharedOverhead));
  return std::max<int64_t>(1,
                           std::min({byShared, device.registersPerMultiprocessor / (threads * all),
                                     device.threadsPerMultiprocessor / threads}));
}

Footprint Footprint::with(Footprint other) const {
  for (auto [element, count] : shared)
    other.shared[element] = std::max(other.shared[element], count);
  other.registers = std::max(other.registers, registers);
  other.inPipeline = std::max(other.inPipeline, inPipeline);
  return other;
}

Footprint measure(thread::KernelOp kernel, const Device &device) {
  splitProducts(kernel, device);
  promoteToShared(kernel, device);
  pipelineLoops(kernel, device);
  assignLayouts(kernel, device);
  Footprint footprint = measureLaidOut(kernel, device);
  if (device.hasRates()) {
    insertBarriers(kernel, device);
    footprint.demand = countWork(kernel, device);
  }
  return footprint;
}

Footprint measureLaidOut(thread::KernelOp kernel, const Device &device) {
  allocateShared(kernel, device);
  return {sharedArraysOf(kernel, device), peakRegisters(kernel, device),
          registersInFlight(kernel, device)};
}

} // namespace nnc
