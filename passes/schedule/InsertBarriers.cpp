// Any thread may read what any other has staged, so a barrier must stand between a write to shared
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
  /// Only reads go together, and tallies. A ring orders the turns of its own slots, once it has
  /// claimed its room.
  enum Kind : uint8_t { Read, Write, Tally, Claim, Turn } kind;

  bool operator==(const Access &) const = default;
  bool racesWith(const Access &earlier) const {
    bool together = (kind == earlier.kind && kind != Write && kind != Claim) ||
                    (kind == Turn && earlier.kind == Claim);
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
    if (std::optional<Room> room = sharedRoomOf(device, owner))
      addAll(accesses, {{room->element, room->offset, room->offset + room->size, kind}});
  };
  op->walk([&](Operation *inner) {
    add(inner, isa<tile::PipelineBufferOp>(inner) ? Access::Claim : Access::Write);
    for (Value operand : inner->getOperands()) {
      if (auto stage = operand.getDefiningOp<tile::ToSharedOp>())
        add(stage, isa<tile::SharedAtomicAddOp>(inner) ? Access::Tally : Access::Read);
      if (auto slot = operand.getDefiningOp<tile::PipelineStageOp>())
        add(slot.getBuffer().getDefiningOp(), Access::Turn);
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

    // Nothing before a loop races with it now. Its second trip follows its first, and it may have
    // none.
    if (auto loop = dyn_cast<scf::ForOp>(op)) {
      accesses.clear();
      guard(*loop.getBody(), accesses, device);
      guard(*loop.getBody(), accesses, device);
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
