// A matmul dictates the layout of its result, and its epilogue inherits that. Everything else is
// *free*: loads, indices and maps of those are cloned for each layout that uses them, which costs
// less than moving them between threads.
// Needs: promoted tiles. Leaves: a layout on every tile, and only reductions that shuffles finish.

#include "dialects/nnc/Dialect.h"
#include "passes/schedule/Copies.h"
#include "passes/schedule/Rewrites.h"
#include "passes/schedule/Shuffles.h"
#include "passes/schedule/Storage.h"
#include "passes/thread/ScalarCode.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/TypeSwitch.h"

#include <bit>

namespace nnc {
namespace {
using tile::Extent;
using tile::extentOf;
using tile::kUniform;
using tile::LayoutAttr;
using tile::LayoutKind;
using tile::layoutOf;

void setLayout(Value value, LayoutAttr layout) {
  value.setType(tile::typeFor(extentOf(value.getType()), tile::elementOf(value.getType()), layout));
}

/// What the innermost loop yields, where `value` is the result of loops, or the sum that it scales.
Value sourceOf(Value value) {
  while (auto loop = value.getDefiningOp<scf::ForOp>())
    value = loop.getYieldedValues()[cast<OpResult>(value).getResultNumber()];
  auto map = value.getDefiningOp<tile::MapOp>();
  bool scales = map &&
                (map.getKind() == nn::MapKind::Mul || map.getKind() == nn::MapKind::MultiplyAdd) &&
                extentOf(map.getOperand(0).getType()) == extentOf(value.getType());
  return scales ? sourceOf(map.getOperand(0)) : value;
}

/// The matmul in `loop` whose rows are reduced on the way to `total`, or null.
tile::DotOp matmulReducedFor(Value total, scf::ForOp loop) {
  SetVector<Value> parts;
  parts.insert(total);
  for (size_t next = 0; next < parts.size(); ++next) {
    Operation *op = parts[next].getDefiningOp();
    if (!op || op->getParentOp() != loop)
      continue;
    if (auto dot = dyn_cast<tile::DotOp>(op))
      return extentOf(dot.getType()).rows == extentOf(total.getType()).rows ? dot : nullptr;
    if (isa<tile::MapOp, tile::ReduceOp, tile::BroadcastOp>(op))
      parts.insert_range(op->getOperands());
  }
  return nullptr;
}

class Assigner {
public:
  Assigner(thread::KernelOp kernel, const Device &device)
      : device(device), layouts(kernel, device) {
    kernel.walk([&](tile::ReduceOp op) {
      Extent from = extentOf(op.getInput().getType());
      if (from.cols != extentOf(op.getType()).cols)
        withRowTotals.push_back(from);
      else if (!op.getInput().getDefiningOp<scf::ForOp>())
        withColumnTotals.push_back(from);
    });
    kernel.walk([&](tile::DotOp dot) {
      if (isa<tile::TileType>(dot.getA().getType()) && layouts.takesRegisters(dot))
        takingRegisters.push_back(dot);
    });
  }

  void assign(Block &block);

private:
  Value in(LayoutAttr layout, Value value);
  void fix(Operation *op, LayoutAttr layout);
  LayoutAttr forMaps(Extent extent) const;
  LayoutAttr layoutFor(Value value) const;
  LayoutAttr forStore(tile::StoreOp op) const;
  LayoutAttr inherited(Operation *op) const;
  bool isSpreadOut(tile::DotOp dot) const;
  void assignMatmul(tile::DotOp dot);
  tile::DotOp matmulBeside(scf::ForOp loop, Value next) const;
  void assignLoop(scf::ForOp loop);
  bool shufflesRows(LayoutAttr layout, Extent extent) const;
  Value reduce(tile::ReduceOp op);
  Value reduceAlong(OpBuilder &builder, nn::ReduceKind kind, Value tile, int64_t axis);
  Value reduceInShared(OpBuilder &builder, nn::ReduceKind kind, Value tile, int64_t axis);

  const Device &device;
  LayoutChooser layouts;
  /// The extents of the tiles whose rows are reduced.
  SmallVector<Extent> withRowTotals;
  /// And of those whose columns are, each time. Wide accesses would leave them more parts to add.
  SmallVector<Extent> withColumnTotals;
  SmallVector<tile::DotOp> takingRegisters;
  DenseMap<std::pair<Value, LayoutAttr>, Value> versions;
};

Value Assigner::in(LayoutAttr layout, Value value) {
  LayoutAttr present = layoutOf(value.getType());
  if (!isa<tile::TileType>(value.getType()) || present == layout)
    return value;
  if (Value known = versions.lookup({value, layout}))
    return known;

  Operation *version = nullptr;
  if (present) {
    auto users = value.getUsers();
    auto shared = llvm::find_if(users, [](Operation *user) {
      auto copy = dyn_cast<tile::ToSharedOp>(user);
      return copy && !copy.getLate();
    });
    Operation *copy =
        shared != users.end()
            ? *shared
            : toSharedAtDefinition(device, value, present.getKind() == LayoutKind::Opaque);
    OpBuilder builder(copy->getBlock(), std::next(copy->getIterator()));
    version =
        tile::FromSharedOp::create(builder, value.getLoc(), value.getType(), copy->getResult(0));
  } else {
    version = OpBuilder(value.getDefiningOp()).clone(*value.getDefiningOp());
  }
  fix(version, layout);
  return versions[{value, layout}] = version->getResult(0);
}

void Assigner::fix(Operation *op, LayoutAttr layout) {
  for (OpOperand &operand : op->getOpOperands())
    operand.set(in(layout, operand.get()));
  for (Value result : op->getResults())
    if (isa<tile::TileType>(result.getType()))
      setLayout(result, layout);
}

// Where it costs no registers, a row that will be reduced lies in threads that can shuffle. All
// tiles of that extent agree, so that the total is at hand wherever it is used.
LayoutAttr Assigner::forMaps(Extent extent) const {
  LayoutAttr usual = llvm::is_contained(withColumnTotals, extent)
                         ? layouts.withFewestRegisters(extent)
                         : layouts.forMaps(extent);
  if (!device.shuffleLanes || usual.getAcross() <= device.shuffleLanes ||
      !llvm::is_contained(withRowTotals, extent))
    return usual;
  LayoutAttr narrow = layouts.ofThreads(usual.getWidth(),
                                        usual.getDown() * usual.getAcross() / device.shuffleLanes);
  auto registers = [&](LayoutAttr layout) {
    return Geometry(layout, extent, device).slots().size();
  };
  return registers(narrow) <= registers(usual) ? narrow : usual;
}

LayoutAttr Assigner::layoutFor(Value value) const {
  LayoutAttr layout = layoutOf(value.getType());
  return layout ? layout : forMaps(extentOf(value.getType()));
}

// A cooperative matrix would go to device memory two bytes at a time, so it passes through shared.
LayoutAttr Assigner::forStore(tile::StoreOp op) const {
  LayoutAttr layout = layoutFor(op.getValue());
  auto type = dyn_cast<tile::TileType>(op.getValue().getType());
  if (!type || layout.getKind() != LayoutKind::Opaque || !extentOf(type).isFull() ||
      bytesOf(type.getElement()) != 2)
    return layout;
  int64_t run = kCopyBytes / bytesOf(type.getElement());
  return op.getAlignment() % run == 0 && type.getCols() % run == 0 ? layouts.forCopy(type) : layout;
}

// Null if the op's result stays free.
LayoutAttr Assigner::inherited(Operation *op) const {
  Value result = op->getResult(0);
  LayoutAttr found;
  for (Type type : op->getOperandTypes()) {
    LayoutAttr layout = layoutOf(type);
    if (layout && extentOf(type) == extentOf(result.getType()))
      return layout;
    // The layout of a row's sum suits a wider tile only where warps hold whole rows.
    if (layout && layout.getKind() == LayoutKind::Fragments)
      found = layout;
  }
  for (OpOperand &use : result.getUses())
    if (auto dot = dyn_cast<tile::DotOp>(use.getOwner()); dot && &use == &dot.getAMutable())
      return layouts.forDot(dot);
  return found;
}

// A few rows lie in a few lanes of a fragment. In a recurrence, whose time is that of one thread's
// instructions, all threads share the maps that follow.
bool Assigner::isSpreadOut(tile::DotOp dot) const {
  Extent extent = extentOf(dot.getType());
  auto registers = [&](LayoutAttr layout) {
    return Geometry(layout, extent, device).slots().size();
  };
  LayoutAttr own = layouts.forDot(dot);
  return attr::Recurrence::of(dot->getParentOp()) && own.getKind() == LayoutKind::Fragments &&
         2 * registers(forMaps(extent)) <= registers(own);
}

void Assigner::assignMatmul(tile::DotOp dot) {
  fix(dot, layouts.forDot(dot));
  if (!isSpreadOut(dot))
    return;
  for (OpOperand &use : llvm::make_early_inc_range(dot->getUses()))
    if (!isa<tile::DotOp, tile::ToSharedOp>(use.getOwner()))
      use.set(in(forMaps(extentOf(dot.getType())), dot));
}

/// The matmul whose layout suits what `loop` carries as `next`, or null. In a recurrence, a carried
/// tile meets the results of that matmul in its maps.
tile::DotOp Assigner::matmulBeside(scf::ForOp loop, Value next) const {
  if (extentOf(next.getType()).cols == kUniform && !attr::Recurrence::of(loop)) {
    tile::DotOp dot = matmulReducedFor(next, loop);
    bool holdsRows = dot && layouts.forDot(dot).getKind() == LayoutKind::Fragments &&
                     shufflesRows(layouts.forDot(dot), extentOf(dot.getType()));
    return holdsRows ? dot : nullptr;
  }
  if (!attr::Recurrence::of(loop))
    return sourceOf(next).getDefiningOp<tile::DotOp>();
  for (tile::DotOp dot : loop.getOps<tile::DotOp>())
    if (extentOf(dot.getType()) == extentOf(next.getType()) && !isSpreadOut(dot))
      return dot;
  return nullptr;
}

void Assigner::assignLoop(scf::ForOp loop) {
  auto yield = cast<scf::YieldOp>(loop.getBody()->getTerminator());
  for (auto [carried, initial, next, result] :
       llvm::zip(loop.getRegionIterArgs(), loop.getInitArgsMutable(), yield.getResults(),
                 loop.getResults())) {
    if (!isa<tile::TileType>(carried.getType()))
      continue;
    tile::DotOp dot = matmulBeside(loop, next);
    LayoutAttr layout = dot ? layouts.forDot(dot) : layoutFor(initial.get());
    initial.set(in(layout, initial.get()));
    setLayout(carried, layout);
    setLayout(result, layout);
  }
  assign(*loop.getBody());
  for (auto [carried, next] : llvm::zip(loop.getRegionIterArgs(), yield->getOpOperands()))
    next.set(in(layoutOf(carried.getType()), next.get()));
}

// Each thread folds its own elements, combines the result with those of the threads that it can
// shuffle with, and writes it to shared memory. A reader adds up one term for each such group.
Value Assigner::reduceInShared(OpBuilder &builder, nn::ReduceKind kind, Value tile, int64_t axis) {
  constexpr int64_t kMostTerms = 32, kFewTerms = 16;
  Location loc = tile.getLoc();
  Type element = tile::elementOf(tile.getType());
  Geometry geometry(tile.getType(), device);
  auto resized = [&](int64_t size) {
    return axis == 0 ? Extent{size, geometry.extent.cols} : Extent{geometry.extent.rows, size};
  };
  int64_t holders = axis == 0 ? std::min(geometry.holders.rows, geometry.extent.rows)
                              : std::min(geometry.holders.cols,
                                         ceilDiv(geometry.extent.cols, geometry.block.cols));
  LayoutAttr folded = layouts.ofThreads(axis == 0 ? geometry.block.cols : 1, geometry.holders.rows);
  auto parts = tile::FoldOp::create(builder, loc, tile::typeFor(resized(holders), element, folded),
                                    kind, tile, builder.getI64IntegerAttr(axis));

  int64_t group =
      std::min(shuffleGroup(geometry, axis, device), int64_t(std::bit_ceil(uint64_t(holders))));
  if (ceilDiv(holders, group) > kMostTerms) {
    int64_t threads = geometry.holders.rows * geometry.holders.cols;
    int64_t down = axis == 0 ? kFewTerms : threads / kFewTerms;
    return reduceAlong(builder, kind, in(layouts.ofThreads(1, down), parts), axis);
  }
  // With few terms, it is cheaper for the readers to add them than for all threads to shuffle.
  if (axis == 0 && holders <= kFewTerms)
    group = 1;
  parts.setGroup(group);

  Value shared = toSharedAtDefinition(device, parts, false), total;
  Type type = tile::typeFor(resized(kUniform), element);
  for (int64_t first = 0; first < holders; first += group) {
    Value part = tile::FromSharedOp::create(builder, loc, type, shared, first);
    total = total
                ? tile::MapOp::create(builder, loc, type, combinerOf(kind), ValueRange{total, part})
                : part;
  }
  return total;
}

// Whether all who hold a part of one row can shuffle with each other.
bool Assigner::shufflesRows(LayoutAttr layout, Extent extent) const {
  if (layout.getKind() == LayoutKind::Threads)
    return shuffleGroup(Geometry(layout, extent, device), 1, device) == layout.getAcross();
  return layout.getKind() == LayoutKind::Fragments && layout.getAcross() == 1 &&
         extent.rows != kUniform;
}

Value Assigner::reduceAlong(OpBuilder &builder, nn::ReduceKind kind, Value tile, int64_t axis) {
  Extent extent = extentOf(tile.getType());
  LayoutAttr layout = layoutFor(tile);
  // A free tile of the size of a matmul's left operand tends to share its loads, and its totals
  // tend to meet the matmul's rows.
  for (tile::DotOp dot : takingRegisters)
    if (axis == 1 && !layoutOf(tile.getType()) && extentOf(dot.getA().getType()) == extent)
      layout = layouts.forDot(dot);
  auto staysInRegisters = [&] { return axis == 1 && shufflesRows(layout, extent); };
  if (layout.getKind() != LayoutKind::Threads && !staysInRegisters())
    layout = forMaps(extent);
  tile = in(layout, tile);
  if (!staysInRegisters())
    return reduceInShared(builder, kind, tile, axis);
  Type type = tile::typeFor({extent.rows, kUniform}, tile::elementOf(tile.getType()), layout);
  return tile::ReduceOp::create(builder, tile.getLoc(), type, kind, tile);
}

Value Assigner::reduce(tile::ReduceOp op) {
  Extent from = extentOf(op.getInput().getType()), to = extentOf(op.getType());
  OpBuilder builder(op);
  Value tile = op.getInput();
  if (from.cols != to.cols)
    tile = reduceAlong(builder, op.getKind(), tile, 1);
  if (from.rows != to.rows)
    tile = reduceAlong(builder, op.getKind(), tile, 0);
  return tile;
}

void Assigner::assign(Block &block) {
  for (Operation *op : llvm::to_vector(llvm::make_pointer_range(block))) {
    TypeSwitch<Operation *>(op)
        .Case([&](scf::ForOp loop) { assignLoop(loop); })
        .Case([&](tile::DotOp dot) { assignMatmul(dot); })
        .Case([&](tile::ReduceOp reduction) {
          reduction.replaceAllUsesWith(reduce(reduction));
          reduction.erase();
        })
        .Case([&](tile::FoldOp fold) {
          fix(fold, layoutFor(fold.getInput()));
          setLayout(fold, layouts.ofThreads(1, 1));
        })
        .Case([&](tile::StoreOp store) { fix(op, forStore(store)); })
        .Case<tile::ToSharedOp, tile::SharedAtomicAddOp, tile::SharedStoreOp>(
            [&](auto) { fix(op, layoutFor(op->getOperand(0))); })
        .Case([&](tile::AtomicOp add) {
          fix(op, layouts.forAtomics(extentOf(add.getValue().getType())));
        })
        .Case([&](tile::PrefetchOp prefetch) { fix(op, layoutFor(prefetch.getOffset())); })
        .Case<tile::MapOp, tile::BroadcastOp, tile::LoadOp, tile::GatherOp, tile::FromSharedOp>(
            [&](auto) {
              if (isCopied(op))
                fix(op, layouts.forCopy(cast<tile::TileType>(op->getResultTypes().front())));
              else if (LayoutAttr layout = inherited(op))
                fix(op, layout);
            });
  }
}

} // namespace

void assignLayouts(thread::KernelOp kernel, const Device &device) {
  Assigner(kernel, device).assign(*kernel.getBody());
  eraseDeadOps(*kernel.getBody());
}

} // namespace nnc
