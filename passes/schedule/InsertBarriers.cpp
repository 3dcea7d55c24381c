// Any thread may read what any other has staged, so a barrier must stand between a write to shared
// memory and each read of it, and between those reads and the next write to the same place. Each
// stands as late as it can, where one serves the most accesses.
// Needs: offsets. Leaves: no race on shared memory.

#include "dialects/tile/Tally.h"
#include "passes/schedule/Rewrites.h"
#include "passes/schedule/Storage.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace nnc {
namespace {

struct Access {
  Type array;
  int64_t begin, end;
  /// Only reads go together, and tallies.
  enum Kind : uint8_t { Read, Write, Tally } kind;

  bool operator==(const Access &) const = default;
  bool racesWith(const Access &other) const {
    return (kind == Write || kind != other.kind) && array == other.array && begin < other.end &&
           other.begin < end;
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
  auto add = [&](tile::StageOp stage, Access::Kind kind) {
    auto begin = int64_t(stage.getOffset().value());
    addAll(accesses,
           {{stage.getType().getElement(), begin, begin + storedSize(device, stage), kind}});
  };
  op->walk([&](Operation *inner) {
    if (auto stage = dyn_cast<tile::StageOp>(inner))
      add(stage, Access::Write);
    for (Value operand : inner->getOperands())
      if (auto stage = operand.getDefiningOp<tile::StageOp>())
        add(stage, isa<tile::TallyOp>(inner) ? Access::Tally : Access::Read);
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
