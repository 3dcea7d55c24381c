// Any thread may read what any other has written, so a barrier must stand between a write to shared
// memory and each read of it, and between those reads and the next write to the same place. Each
// stands as late as it can, where one serves the most accesses.
// Needs: offsets. Leaves: no race on shared memory.

#include "passes/schedule/Rewrites.h"
#include "passes/schedule/Storage.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace nnc {
namespace {

struct Access {
  Type array;
  int64_t begin, end;
  /// Reads do not race with each other, nor do atomic adds, or stores to some columns. A pipeline
  /// has barriers of its own, so only its start can race with what used its space before.
  enum Kind : uint8_t { Read, Write, AtomicAdd, Scatter, PipelineStart, PipelineUse } kind;

  bool operator==(const Access &) const = default;
  bool racesWith(const Access &earlier) const {
    bool together = (kind == earlier.kind && kind != Write && kind != PipelineStart) ||
                    (kind == PipelineUse && earlier.kind == PipelineStart);
    return !together && array == earlier.array && begin < earlier.end && earlier.begin < end;
  }
};

using Accesses = SmallVector<Access>;

void addAll(Accesses &to, const Accesses &from) {
  for (const Access &access : from)
    if (!llvm::is_contained(to, access))
      to.push_back(access);
}

/// The accesses of `op` and of all that it holds.
Accesses accessesOf(Operation *op, const Device &device) {
  Accesses accesses;
  auto add = [&](Operation *owner, Access::Kind kind) {
    if (std::optional<SharedRange> range = sharedRangeOf(device, owner))
      addAll(accesses, {{range->element, range->offset, range->offset + range->size, kind}});
  };
  op->walk([&](Operation *inner) {
    add(inner, isa<tile::PipelineBufferOp>(inner) ? Access::PipelineStart : Access::Write);
    for (Value operand : inner->getOperands()) {
      if (auto copy = operand.getDefiningOp<tile::ToSharedOp>())
        add(copy, isa<tile::SharedAtomicAddOp>(inner) ? Access::AtomicAdd
                  : isa<tile::SharedStoreOp>(inner)   ? Access::Scatter
                                                      : Access::Read);
      if (auto stage = operand.getDefiningOp<tile::PipelineStageOp>())
        add(stage.getBuffer().getDefiningOp(), Access::PipelineUse);
    }
  });
  return accesses;
}

/// Makes `block` safe after the accesses in `pending`, and leaves there those since its last
/// barrier.
void guard(Block &block, Accesses &pending, const Device &device) {
  for (Operation &op : block) {
    Accesses accesses = accessesOf(&op, device);
    bool races = llvm::any_of(accesses, [&](const Access &access) {
      return llvm::any_of(pending, [&](const Access &other) { return access.racesWith(other); });
    });
    if (races) {
      OpBuilder builder(&op);
      thread::BarrierOp::create(builder, op.getLoc());
    }
    if (races || isa<thread::BarrierOp>(op))
      pending.clear();

    // The barrier above has cleared all races with what precedes the loop. Its body is checked
    // twice, for races between one trip and the next. The loop may make no trip, so `pending`
    // stays.
    if (auto loop = dyn_cast<scf::ForOp>(op)) {
      accesses.clear();
      guard(*loop.getBody(), accesses, device);
      guard(*loop.getBody(), accesses, device);
      // A copy through registers lands when its trip ends, behind every barrier of that trip, and
      // does so even if no trip follows.
      if (!device.asyncCopies)
        for (tile::AsyncCopyOp copy : loop.getOps<tile::AsyncCopyOp>())
          addAll(accesses, accessesOf(copy, device));
    }
    addAll(pending, accesses);
  }
}

} // namespace

void insertBarriers(thread::KernelOp kernel, const Device &device) {
  Accesses pending;
  guard(*kernel.getBody(), pending, device);
}

} // namespace nnc
