// A few walks, each linear: forward for what a tile costs and until when it can be computed,
// backward for who reads it and so whether to store it, and forward again to group the stored tiles
// and to hand out space.

#include "passes/loops/Placement.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

#include <map>

namespace nnc::loops {
namespace {

constexpr int64_t kNever = std::numeric_limits<int64_t>::max();
constexpr int64_t kCacheLineWords = 16;
/// A tile that takes more instructions than this is stored rather than computed twice.
constexpr int64_t kCheap = 6;

bool isTile(Value value) { return isa<tile::TileType>(value.getType()); }
tile::Extent extentOf(Value value) { return tile::extentOf(value.getType()); }

/// Whether each element of the result needs only the corresponding elements of the operands.
bool isElementwise(Operation *op) {
  return isa<tile::IotaOp, tile::MapOp, tile::BroadcastOp, tile::LoadOp>(op);
}

/// Roughly, the instructions that an elementwise op takes for a vector.
int64_t costOf(Operation *op) {
  if (auto load = dyn_cast<tile::LoadOp>(op))
    return load.getStride() == 1 && extentOf(load).cols != tile::kUniform ? 2 : kCheap;
  auto map = dyn_cast<tile::MapOp>(op);
  if (!map)
    return 0;
  using enum nn::MapKind;
  static constexpr nn::MapKind kSimple[] = {
      Neg, Abs, Relu,   Add,       Sub,        Mul,     Min,        Max, Not,
      And, Or,  Xor,    ShiftLeft, ShiftRight, Eq,      Ne,         Lt,  Le,
      Gt,  Ge,  Select, Cast,      Narrow,     Bitcast, MultiplyAdd};
  return llvm::is_contained(kSimple, map.getKind()) ? 1 : kCheap + 1;
}

bool needsStorage(OpOperand &use) {
  Operation *user = use.getOwner();
  return isa<tile::DotOp, tile::TransposeOp, scf::YieldOp>(user) ||
         (isa<tile::GatherOp>(user) && use.getOperandNumber() == 0);
}

/// A yielded tile is computed in the place of the loop's argument, or copied there at the end.
/// Neither may destroy another result, as it could if an argument were yielded as it is.
void copyForeignYields(scf::YieldOp yield) {
  OpBuilder builder(yield);
  DenseSet<Value> seen;
  for (OpOperand &use : yield->getOpOperands()) {
    Value value = use.get();
    if (isTile(value) &&
        (isa<BlockArgument>(value) || value.getParentBlock() != yield->getBlock() ||
         !seen.insert(value).second))
      use.set(tile::BroadcastOp::create(builder, yield.getLoc(), value.getType(), value));
  }
}

/// Space that one tile after another occupies. Times are positions of ops in the kernel.
struct Allocation {
  int64_t words = 0;
  int64_t rowStride = 0;
  int64_t begin = 0;
  int64_t end = 0;
  /// The last read of the tile that is there now.
  int64_t busyUntil = 0;
  int64_t offset = 0;
};

struct TileFacts {
  bool stored = false;
  /// Of computing a vector from stored tiles; an upper bound.
  int64_t cost = 1;
  /// The first store that may overwrite memory from which it is computed.
  int64_t deadline = kNever;
  int64_t lastRead = 0;
  /// An op in whose loops it is read.
  Operation *reader = nullptr;
  /// Whether an element is read more than once.
  bool repeated = false;
  std::optional<size_t> allocation;
};

class Planner {
public:
  Planner(thread::KernelOp kernel, int64_t lanes) : lanes(lanes) {
    kernel.getBody()->walk<WalkOrder::PreOrder>([&](Operation *op) {
      positions[op] = int64_t(ops.size());
      ops.push_back(op);
      TypeSwitch<Operation *>(op).Case<tile::StoreOp, tile::AtomicOp, tile::AccumulateOp>(
          [&](auto store) { stores[store.getBuffer()].push_back(positions[op]); });
    });
  }

  Placement run() {
    for (Operation *op : ops)
      estimate(op);
    for (Operation *op : llvm::reverse(ops))
      chooseStorage(op);
    Placement placement;
    placement.groups = groupTiles();
    for (Operation *op : ops)
      assignAllocations(op);
    placement.words = packAllocations();
    for (auto &[value, tile] : facts)
      if (tile.allocation)
        placement.storage[value] = {allocations[*tile.allocation].offset,
                                    allocations[*tile.allocation].rowStride};
    return placement;
  }

private:
  void estimate(Operation *op) {
    int64_t now = positions.at(op);
    if (auto loop = dyn_cast<scf::ForOp>(op))
      for (Value argument : llvm::make_filter_range(loop.getRegionIterArgs(), isTile))
        facts[argument] = {.stored = true, .lastRead = now + 1};
    for (Value result : llvm::make_filter_range(op->getResults(), isTile)) {
      TileFacts tile{.stored = !isElementwise(op) || llvm::any_of(result.getUses(), needsStorage),
                     .lastRead = now};
      if (!tile.stored) {
        tile.cost = costOf(op);
        if (auto load = dyn_cast<tile::LoadOp>(op))
          tile.deadline = nextStore(load.getBuffer(), now);
        for (Value operand : llvm::make_filter_range(op->getOperands(), isTile)) {
          const TileFacts &input = facts.at(operand);
          tile.cost = std::min(tile.cost + input.cost, kCheap + 1);
          if (input.deadline > now) // Otherwise the operand will be stored.
            tile.deadline = std::min(tile.deadline, input.deadline);
        }
      }
      facts[result] = tile;
    }
  }

  int64_t nextStore(Value buffer, int64_t now) {
    ArrayRef<int64_t> times = stores[buffer];
    const int64_t *next = llvm::upper_bound(times, now);
    return next == times.end() ? kNever : *next;
  }

  void chooseStorage(Operation *op) {
    // How `op` reads its operands: at once, unless it is itself computed where it is read.
    TileFacts reads{.lastRead = positions.at(op), .reader = op};
    if (isElementwise(op) && isTile(op->getResult(0))) {
      TileFacts &tile = facts[op->getResult(0)];
      tile.stored |= tile.lastRead >= tile.deadline || (tile.repeated && tile.cost > kCheap);
      if (!tile.stored)
        reads = tile;
    }
    for (Value operand : llvm::make_filter_range(op->getOperands(), isTile)) {
      TileFacts &input = facts[operand];
      Operation *outermost = operand.getParentBlock()->findAncestorOpInBlock(*op);
      bool inLoop = outermost != op;
      input.lastRead = std::max({input.lastRead, reads.lastRead, inLoop ? endOf(outermost) : 0});
      input.repeated |= reads.repeated || inLoop || isBroadcast(operand, op) ||
                        (input.reader && input.reader != reads.reader);
      input.reader = reads.reader;
    }
  }

  static bool isBroadcast(Value operand, Operation *user) {
    if (isa<tile::StoreOp, tile::AtomicOp, tile::AccumulateOp>(user))
      return extentOf(operand) != extentOf(user->getOperand(0));
    return (isElementwise(user) || isa<tile::GatherOp>(user)) &&
           extentOf(operand) != extentOf(user->getResult(0));
  }

  int64_t endOf(Operation *loop) const {
    return positions.at(loop->getRegion(0).front().getTerminator());
  }

  /// Groups stored tiles that have no other loop or store between them, and moves all that happens
  /// from the first of a group on to the time of its last.
  DenseMap<Operation *, SmallVector<Value>> groupTiles() {
    DenseMap<Operation *, SmallVector<Value>> groups;
    SmallVector<Value> group;
    auto times = llvm::to_vector(llvm::seq<int64_t>(int64_t(ops.size())));
    auto close = [&] {
      if (group.empty())
        return;
      Operation *last = group.back().getDefiningOp();
      int64_t begin = positions.at(group.front().getDefiningOp()), end = positions.at(last);
      std::fill(&times[begin], &times[end], end);
      groups[last] = std::exchange(group, {});
    };
    for (Operation *op : ops) {
      if (!isElementwise(op)) {
        if (!isa<arith::ConstantOp, thread::LaunchConstantOp, tile::WindowOp>(op))
          close();
      } else if (Value result = op->getResult(0); facts.lookup(result).stored) {
        if (!group.empty() && extentOf(group.back()) != extentOf(result))
          close();
        group.push_back(result);
      }
    }
    close();
    for (int64_t &position : llvm::make_second_range(positions))
      position = times[position];
    for (TileFacts &tile : llvm::make_second_range(facts))
      tile.lastRead = times[tile.lastRead];
    return groups;
  }

  void assignAllocations(Operation *op) {
    int64_t now = positions.at(op);
    if (auto loop = dyn_cast<scf::ForOp>(op)) {
      for (auto [init, argument, result] :
           llvm::zip(loop.getInitArgs(), loop.getRegionIterArgs(), loop.getResults()))
        if (isTile(init))
          occupy(argument, inheritedAllocation(result, init), now);
    } else if (isa<scf::YieldOp>(op)) {
      if (auto loop = dyn_cast<scf::ForOp>(op->getParentOp()))
        for (auto [argument, result] : llvm::zip(loop.getRegionIterArgs(), loop.getResults()))
          if (isTile(argument))
            occupy(result, facts[argument].allocation, now);
    } else if (op->getNumResults() == 1 && facts.lookup(op->getResult(0)).stored) {
      Value result = op->getResult(0);
      std::optional<size_t> allocation;
      auto dot = dyn_cast<tile::DotOp>(op);
      if (dot && dot.getSum() && dot.getSum() != dot.getA() && dot.getSum() != dot.getB())
        allocation = inheritedAllocation(result, dot.getSum());
      else if (isElementwise(op))
        allocation = ifFree(carriedAllocation(result), now);
      occupy(result, allocation, now);
    }
  }

  /// The allocation of the loop's argument that `value` is yielded to, if it is yielded.
  std::optional<size_t> carriedAllocation(Value value) {
    for (OpOperand &use : value.getUses())
      if (isa<scf::YieldOp>(use.getOwner()))
        if (auto loop = dyn_cast<scf::ForOp>(use.getOwner()->getParentOp()))
          return facts[loop.getRegionIterArg(use.getOperandNumber())].allocation;
    return std::nullopt;
  }

  /// The allocation of `start`, if `result` may be accumulated there.
  std::optional<size_t> inheritedAllocation(Value result, Value start) {
    std::optional<size_t> allocation = facts[start].allocation, carried = carriedAllocation(result);
    if (carried && carried != allocation)
      return std::nullopt; // The allocation may be that of another of the loop's arguments.
    return ifFree(allocation, positions.at(result.getDefiningOp()));
  }

  std::optional<size_t> ifFree(std::optional<size_t> allocation, int64_t now) const {
    return allocation && allocations[*allocation].busyUntil <= now ? allocation : std::nullopt;
  }

  void occupy(Value value, std::optional<size_t> reused, int64_t now) {
    if (!reused)
      allocations.push_back(allocationFor(extentOf(value), now));
    TileFacts &tile = facts[value];
    tile.allocation = reused.value_or(allocations.size() - 1);
    Allocation &allocation = allocations[*tile.allocation];
    allocation.busyUntil = tile.lastRead;
    allocation.end = std::max({allocation.end, tile.lastRead, now});
  }

  Allocation allocationFor(tile::Extent extent, int64_t now) const {
    int64_t line = std::max(kCacheLineWords, lanes);
    if (extent.cols == tile::kUniform)
      return {.words = roundUp(extent.rows, line), .rowStride = 1, .begin = now};
    int64_t rowWords = roundUp(extent.cols, lanes);
    if (extent.rows == tile::kUniform)
      return {.words = roundUp(rowWords, line), .rowStride = 0, .begin = now};
    // Rows that are a large power of two apart compete for a few sets of the cache.
    if (extent.rows > 1 && rowWords % (8 * kCacheLineWords) == 0)
      rowWords += line;
    return {.words = roundUp(extent.rows * rowWords, line), .rowStride = rowWords, .begin = now};
  }

  /// First fit, in order of time. Returns the words that it takes.
  int64_t packAllocations() {
    std::map<int64_t, const Allocation *> liveByOffset;
    int64_t words = 0;
    for (Allocation &allocation : allocations) {
      std::erase_if(liveByOffset, [&](auto &live) { return live.second->end < allocation.begin; });
      for (auto [offset, live] : liveByOffset) {
        if (allocation.offset + allocation.words <= offset)
          break;
        allocation.offset = offset + live->words;
      }
      liveByOffset[allocation.offset] = &allocation;
      words = std::max(words, allocation.offset + allocation.words);
    }
    return words;
  }

  int64_t lanes;
  std::vector<Operation *> ops;
  DenseMap<Operation *, int64_t> positions;
  /// For each buffer, the positions of its stores.
  DenseMap<Value, SmallVector<int64_t>> stores;
  DenseMap<Value, TileFacts> facts;
  std::vector<Allocation> allocations;
};

} // namespace

Placement placeTiles(thread::KernelOp kernel, int64_t lanes) {
  kernel.walk(copyForeignYields);
  return Planner(kernel, lanes).run();
}

} // namespace nnc::loops
