// Rewrites a kernel from the view of a workgroup to that of one thread: each tile becomes the
// registers that its layout gives the thread, and each op is unrolled over those.
// Needs: layouts, offsets and barriers. Leaves: thread code.

#include "dialects/nnc/Dialect.h"
#include "passes/schedule/Copies.h"
#include "passes/schedule/Epilogues.h"
#include "passes/schedule/Rewrites.h"
#include "passes/schedule/Shuffles.h"
#include "passes/schedule/distribute/Runs.h"
#include "passes/thread/ScalarCode.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/SaveAndRestore.h"

namespace nnc::distribution {
namespace {
using tile::kUniform;

void lowerOps(Registers &registers, ArrayRef<Operation *> ops);

/// Combines a thread's elements of `input` into the slots of `result` that `target` names. Only the
/// axes in `reduced` are kept clear of padding.
void foldInto(Registers &registers, nn::ReduceKind kind, Value input, tile::Extent reduced,
              Value result, function_ref<Slot(Slot)> target) {
  Type element = tile::elementOf(input.getType());
  std::map<std::array<int64_t, 3>, Value> totals;
  for (Slot slot : registers.geometryOf(input).slots()) {
    Value term = registers.getOr(input, slot, identityOf(kind, element), reduced);
    Slot to = target(slot);
    Value &total = totals[{to.down, to.across, to.element}];
    total = total ? buildMap(registers.builder(), combinerOf(kind), {total, term}, element) : term;
  }
  for (auto [to, total] : totals)
    registers.set(result, {to[0], to[1], to[2]}, total);
}

/// Gives each of `count` threads, `distance` apart, the total of their elements of `tile`. Partners
/// combine the same two values in each round, so all end with the same total.
void combineAmong(Registers &registers, nn::ReduceKind kind, Value tile, int64_t count,
                  int64_t distance) {
  ImplicitLocOpBuilder &b = registers.builder();
  for (Slot slot : registers.geometryOf(tile).slots()) {
    Value total = registers.get(tile, slot);
    for (int64_t mask = distance; mask < count * distance; mask *= 2) {
      Value other = thread::ShuffleOp::create(b, total.getType(), total, mask);
      total = buildMap(b, combinerOf(kind), {total, other}, tile::elementOf(tile.getType()));
    }
    registers.set(tile, slot, total);
  }
}

void lowerFold(Registers &registers, tile::FoldOp op) {
  tile::Extent reduced = tile::extentOf(op.getInput().getType()).join({1, 1});
  std::optional<uint64_t> axis = op.getAxis();
  if (axis)
    (*axis == 0 ? reduced.cols : reduced.rows) = kUniform;
  foldInto(registers, op.getKind(), op.getInput(), reduced, op, [&](Slot slot) {
    return !axis ? Slot{} : *axis == 0 ? Slot{0, slot.across, slot.element} : Slot{slot.down};
  });
  if (axis)
    combineAmong(registers, op.getKind(), op, int64_t(op.getGroup()),
                 holderDistance(registers.geometryOf(op), int64_t(*axis)));
}

// A row lies in neighbouring threads: those across its layout, or four lanes of a fragment.
void lowerReduce(Registers &registers, tile::ReduceOp op) {
  constexpr int64_t kLanesInFragmentRow = 4;
  Geometry from = registers.geometryOf(op.getInput()), to = registers.geometryOf(op);
  foldInto(registers, op.getKind(), op.getInput(), {kUniform, from.extent.cols}, op,
           [&](Slot slot) { return to.canonical(slot); });
  bool isFragment = from.kind == tile::LayoutKind::Fragments;
  combineAmong(registers, op.getKind(), op, isFragment ? kLanesInFragmentRow : from.holders.cols,
               1);
}

/// The registers of `values` in a row; cooperative matrices stay whole.
SmallVector<Value> flatten(Registers &registers, ValueRange values) {
  SmallVector<Value> flat;
  for (Value value : values) {
    Geometry geometry = registers.geometryOf(value);
    bool whole = registers.hasBlocks(value);
    for (Slot slot : runsOf(geometry, whole ? geometry.elements : 1))
      flat.push_back(whole ? registers.getBlock(value, slot) : registers.get(value, slot));
  }
  return flat;
}

void unflatten(Registers &registers, ValueRange values, ValueRange flat) {
  auto next = flat.begin();
  for (Value value : values) {
    Geometry geometry = registers.geometryOf(value);
    bool whole = registers.hasBlocks(value);
    for (Slot slot : runsOf(geometry, whole ? geometry.elements : 1))
      whole ? registers.setBlock(value, slot, *next++) : registers.set(value, slot, *next++);
  }
}

SmallVector<Operation *> opsOf(Block &block) {
  return llvm::to_vector(llvm::make_pointer_range(block));
}

// The new loop is inserted last, because its body may ask for maps that belong before it.
void lowerLoop(Registers &registers, scf::ForOp op) {
  storePendingRuns(registers);
  llvm::SaveAndRestore outside(registers.hasCopiesInFlight, false);
  auto bounds = flatten(registers, {op.getLowerBound(), op.getUpperBound(), op.getStep()});
  OpBuilder detached(op.getContext());
  auto loop = scf::ForOp::create(detached, op.getLoc(), bounds[0], bounds[1], bounds[2],
                                 flatten(registers, op.getInitArgs()),
                                 [](OpBuilder &, Location, Value, ValueRange) {});
  unflatten(registers, op.getBody()->getArguments(), loop.getBody()->getArguments());
  registers.enter(op.getBody(), loop.getBody());
  lowerOps(registers, opsOf(*op.getBody()));
  registers.leave();
  registers.builder().insert(loop);
  unflatten(registers, op.getResults(), loop.getResults());
}

/// Whether `load` reads each row, or each run of it, at a place that is computed from data.
bool isScattered(tile::LoadOp load) {
  if (load.getStride() > 1 || tile::extentOf(load.getOffset().getType()).rows == kUniform)
    return false;
  SetVector<Value> parts;
  parts.insert(load.getOffset());
  for (size_t next = 0; next < parts.size(); ++next)
    if (auto map = parts[next].getDefiningOp<tile::MapOp>())
      parts.insert_range(map.getInputs());
  return llvm::any_of(parts, [](Value part) {
    return isa<tile::TileType>(part.getType()) &&
           isa_and_present<tile::LoadOp, tile::DotOp>(part.getDefiningOp());
  });
}

/// `first`, and the independent loads like it that follow with only maps between. Reads of one
/// table for one element, such as the corners of a cell, often share a cache line, which a whole
/// tile's reads in between would evict.
SmallVector<tile::LoadOp> loadsAlongWith(tile::LoadOp first) {
  SmallVector<tile::LoadOp> loads{first};
  if (!isScattered(first))
    return loads;
  DenseSet<Operation *> dependent{first};
  for (Operation *op = first->getNextNode(); op; op = op->getNextNode()) {
    bool waits = llvm::any_of(op->getOperands(),
                              [&](Value v) { return dependent.contains(v.getDefiningOp()); });
    auto load = dyn_cast<tile::LoadOp>(op);
    if (load && !waits && !isCopied(load) && !isStreamed(load) &&
        load.getBuffer() == first.getBuffer() && load.getType() == first.getType() &&
        load.getProperties() == first.getProperties())
      loads.push_back(load);
    else if (!isa<tile::MapOp, tile::BroadcastOp, tile::IotaOp>(op))
      break;
    if (load || waits)
      dependent.insert(op);
  }
  return loads;
}

/// Whether only maps and streamed loads lie between `op` and the store of another accumulator's
/// tile like its own.
bool leadsToLikeStore(tile::StoreOp op) {
  auto isLazy = [](Operation *between) {
    auto load = dyn_cast<tile::LoadOp>(between);
    return load ? isStreamed(load)
                : isa<tile::MapOp, tile::BroadcastOp, tile::IotaOp>(between) &&
                      !attr::Slope::of(between);
  };
  Operation *next = op->getNextNode();
  while (next && isLazy(next))
    next = next->getNextNode();
  auto other = dyn_cast_if_present<tile::StoreOp>(next);
  Type type = op.getValue().getType();
  return other && holdsFragments(type) &&
         tile::layoutOf(type) == tile::layoutOf(other.getValue().getType()) &&
         tile::extentOf(type) == tile::extentOf(other.getValue().getType());
}

// A tile that goes to shared memory next is computed before the barrier, while other warps and
// warpgroup MMAs finish.
void lowerBarrier(Registers &registers, thread::BarrierOp op) {
  auto copy = dyn_cast_if_present<tile::ToSharedOp>(op->getNextNode());
  if (copy && registers.device.warpgroupUnitFor(copy.getType().getElement())) {
    Geometry geometry = registers.geometryOf(copy.getSource());
    if (geometry.kind == tile::LayoutKind::Fragments && geometry.extent.isFull())
      for (Slot slot : runsOf(geometry, 2))
        registers.getPair(copy.getSource(), slot);
  }
  if (std::exchange(registers.hasCopiesInFlight, false))
    thread::AwaitCopiesOp::create(registers.builder(), 0);
  thread::BarrierOp::create(registers.builder());
}

// Other maps are computed where they are first used.
void lowerSlope(Registers &registers, tile::MapOp op) {
  Geometry geometry = registers.geometryOf(op);
  bool inPairs = geometry.kind == tile::LayoutKind::Fragments;
  for (Slot slot : runsOf(geometry, inPairs ? 2 : 1))
    inPairs ? registers.getPair(op, slot) : registers.get(op, slot);
}

void lowerOps(Registers &registers, ArrayRef<Operation *> ops) {
  SmallVector<tile::LoadOp> lastLoads;
  SmallVector<tile::StoreOp> stores;
  for (Operation *op : ops) {
    registers.builder().setLoc(op->getLoc());
    TypeSwitch<Operation *>(op)
        .Case([&](scf::ForOp loop) { lowerLoop(registers, loop); })
        .Case([&](scf::YieldOp yield) {
          SmallVector<Value> next = flatten(registers, yield.getResults());
          storePendingRuns(registers);
          scf::YieldOp::create(registers.builder(), next);
        })
        .Case([&](thread::BarrierOp barrier) { lowerBarrier(registers, barrier); })
        .Case([&](thread::AwaitCopiesOp await) {
          storePendingRuns(registers);
          if (registers.copiesAsync)
            registers.builder().clone(*await);
        })
        .Case([&](tile::MapOp map) {
          if (attr::Slope::of(map))
            lowerSlope(registers, map);
        })
        .Case([&](tile::AsyncCopyOp copy) { lowerAsyncCopy(registers, copy); })
        .Case([&](tile::LoadOp load) {
          if (isStreamed(load))
            registers.streamedLoads.insert(load);
          else if (!isCopied(load) && !llvm::is_contained(lastLoads, load))
            lowerLoads(registers, lastLoads = loadsAlongWith(load));
        })
        .Case([&](tile::StoreOp store) {
          stores.push_back(store);
          if (!leadsToLikeStore(store))
            lowerStores(registers, std::exchange(stores, {}));
        })
        .Case([&](tile::AtomicOp add) { lowerAtomic(registers, add); })
        .Case([&](tile::PrefetchOp prefetch) { lowerPrefetch(registers, prefetch); })
        .Case([&](tile::ToSharedOp copy) { lowerToShared(registers, copy); })
        .Case([&](tile::FromSharedOp read) { lowerFromShared(registers, read); })
        .Case([&](tile::GatherOp gather) { lowerGather(registers, gather); })
        .Case([&](tile::SharedAtomicAddOp add) { lowerSharedAtomicAdd(registers, add); })
        .Case([&](tile::SharedStoreOp store) { lowerSharedStore(registers, store); })
        .Case([&](tile::DotOp dot) { lowerDot(registers, dot); })
        .Case([&](tile::FoldOp fold) { lowerFold(registers, fold); })
        .Case([&](tile::ReduceOp reduce) { lowerReduce(registers, reduce); });
  }
}

} // namespace
} // namespace nnc::distribution

void nnc::distribute(thread::KernelOp kernel, const Device &device) {
  SmallVector<Operation *> tileCode = distribution::opsOf(*kernel.getBody());
  distribution::Registers registers(kernel, device);
  distribution::lowerOps(registers, tileCode);
  for (Operation *op : llvm::reverse(tileCode))
    op->erase();
  eraseDeadOps(*kernel.getBody());
  if (device.multipliesFromShared())
    distribution::awaitWarpgroupMmas(*kernel.getBody(), registers.longMmas);
}
