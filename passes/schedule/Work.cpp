// Follows `tile-distribute` closely enough to count what it would write, at a tenth of the cost.

#include "passes/schedule/Work.h"

#include "dialects/nnc/Dialect.h"
#include "passes/schedule/Copies.h"
#include "passes/schedule/Epilogues.h"
#include "passes/schedule/Layouts.h"
#include "passes/schedule/distribute/Constancy.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/TypeSwitch.h"

#include <numeric>

namespace nnc {
namespace {
using tile::kUniform;
using tile::LayoutKind;

constexpr double kSectorBytes = 32, kLineBytes = 128, kLanes = 32;

struct Expansion {
  double instructions, specialFunctions = 0;
};

/// The lengths of the formulas in passes/thread.
Expansion expansionOf(tile::MapOp op) {
  using enum nn::MapKind;
  bool byConstant = op.getInputs().back().getDefiningOp<arith::ConstantOp>();
  bool isFloat = isa<FloatType>(tile::elementOf(op.getType()));
  switch (op.getKind()) {
  case Narrow:
    return {0.5};
  case Bitcast:
    return {0};
  case Cast:
    return {1, double(isFloat != isa<FloatType>(tile::elementOf(op.getOperand(0).getType())))};
  case Floor:
  case Ceil:
  case Round:
    return {1, 1};
  case Exp:
  case Exp2:
  case Log:
  case Log2:
  case Rsqrt:
  case Sqrt:
  case RoughSin:
  case RoughCos:
  case Div:
    return {3, 1};
  case Sigmoid:
    return {5, 2};
  case RoughNormalCdf:
    return {9, 1};
  case NormalCdf:
    return {12, 1};
  case Tanh:
  case Expm1:
  case Log1p:
  case Erf:
    return {14, 2};
  case Sin:
  case Cos:
  case SinPi:
  case CosPi:
    return {14, 1};
  case Softplus:
  case Tan:
  case Pow:
  case Atan2:
  case FloorDiv:
  case Mod:
    return {25, 3};
  case UnsignedDiv:
  case UnsignedRem:
    return {byConstant ? 2.5 : 8};
  default:
    return {1};
  }
}

class Counter {
public:
  Counter(thread::KernelOp kernel, const Device &device)
      : device(device), layouts(kernel, device), threads(double(kernel.getThreads())) {}

  void count(Block &block, Work &total);

  Demand demand;

private:
  Geometry geometryOf(Value value) const { return {value.getType(), device}; }
  double slotsOf(Value value) const { return double(geometryOf(value).slots().size()); }
  static double bytesIn(Type type) {
    auto [rows, cols] = tile::extentOf(type).join({1, 1});
    return double(rows * cols * bytesOf(tile::elementOf(type)));
  }
  void issue(double instructions) {
    work[Work::Instructions] += threads * instructions;
    demand.length += instructions;
  }

  void overlapUnits(Work &trip) const;
  void countLoop(scf::ForOp loop, Work &total);
  void wait(Operation *load);
  void access(auto op, Value tile, Work::Kind bytes);
  void copy(Value source, bool isAsync);
  void moveShared(Value tile);
  void multiply(tile::DotOp dot);
  void readOperand(Value operand, double instructions, double bytes);

  const Device &device;
  LayoutChooser layouts;
  distribution::Constancy constancy;
  double threads;
  /// Of the op at hand.
  Work work;
  /// What depends on the loads that are in flight together; empty if none is.
  DenseSet<Operation *> awaited;
};

// Loads start together, unless a matmul, a barrier or the value of one lies between them.
void Counter::wait(Operation *load) {
  if (!awaited.empty() && !awaited.contains(load)) {
    awaited.insert(load);
    return;
  }
  work[Work::Loads] += 1;
  awaited = {load};
}

void Counter::access(auto op, Value tile, Work::Kind bytes) {
  Geometry geometry = geometryOf(tile);
  bool isContiguous = (op.getStride() == 1 || op.getRun() > 1) && geometry.extent.cols != kUniform;
  auto run = double(isContiguous ? std::gcd(geometry.run(), int64_t(op.getAlignment())) : 1);
  // A trade takes a shuffle and three selects.
  auto blocks = double(tradedBlocks(op, device));
  run = std::max(run, 4 * blocks);
  double accesses = slotsOf(tile) / run, ofSubgroups = accesses * threads / kLanes;
  issue(accesses * ((op.getMask() ? 3 : 2) + 4 * blocks * blocks));
  auto elementBytes = double(bytesOf(tile::elementOf(tile.getType())));
  if (geometry.extent.rows == kUniform && geometry.extent.cols == kUniform)
    return;
  if (!isContiguous) {
    work[Work::ScatteredLoads] += ofSubgroups;
    work[bytes] += bytesIn(tile.getType()) * (op.getStride() > 1 ? kSectorBytes / elementBytes : 1);
    return;
  }
  double sideBySide = geometry.kind == LayoutKind::Threads ? double(geometry.holders.cols) : 4;
  double rowBytes = std::min(sideBySide, kLanes) * run * elementBytes;
  double rows = geometry.extent.rows == kUniform ? 1 : std::max(kLanes / sideBySide, 1.0);
  double lines = std::ceil(rowBytes / kLineBytes);
  // Each run of a row may lie anywhere, as those of a texture's texels do.
  if (op.getStride() == 0)
    lines = std::max(lines, rowBytes / (double(op.getRun()) * elementBytes));
  work[Work::CacheLines] += ofSubgroups * rows * lines;
  work[bytes] += bytesIn(tile.getType());
}

void Counter::copy(Value source, bool isAsync) {
  double bytes = bytesIn(source.getType());
  auto load = source.getDefiningOp<tile::LoadOp>();
  bool inWindows = load && load.getMask() && load.getRun() > 1;
  work[inWindows ? Work::RereadBytes : isAsync ? Work::CopiedBytes : Work::LoadedBytes] += bytes;
  work[Work::SharedBytes] += bytes;
  work[Work::CacheLines] += bytes / kLineBytes;
  if (load && bytes / double(tile::extentOf(load.getType()).rows) < kLineBytes)
    work[Work::PartLineBytes] += bytes;
  issue(std::ceil(bytes / kCopyBytes / threads) * ((load ? 3 : 1) + !device.asyncCopies));
}

void Counter::moveShared(Value tile) {
  Geometry geometry = geometryOf(tile);
  bool isNarrow = bytesOf(tile::elementOf(tile.getType())) == 2;
  int64_t run = geometry.kind != LayoutKind::Threads && isNarrow ? 8 : geometry.run();
  double accesses = std::ceil(slotsOf(tile) / double(run));
  issue(accesses);
  work[Work::SharedBytes] += std::max(bytesIn(tile.getType()), accesses * threads * 4);
}

/// `bytes` count each subgroup's reads anew.
void Counter::readOperand(Value operand, double instructions, double bytes) {
  if (isa<tile::TileType>(operand.getType()))
    return;
  issue(instructions);
  if (!operand.getDefiningOp<tile::WindowOp>()) {
    work[Work::SharedBytes] += bytes;
    return;
  }
  // A driver loads a cooperative matrix element by element, and so does a transposed fragment.
  auto type = cast<tile::MatrixType>(operand.getType());
  work[Work::CacheLines] += bytes / kLineBytes * (type.getLaneOrder() ? 1 : 4);
  work[Work::OperandBytes] += bytes;
  work[Work::Loads] += 1;
}

void Counter::multiply(tile::DotOp dot) {
  Geometry result = geometryOf(dot);
  tile::Extent right = tile::extentOf(dot.getB().getType());
  int64_t terms = dot.getTransposeB() ? right.cols : right.rows;
  auto elementBytes = double(bytesOf(tile::elementOf(dot.getB().getType())));
  auto down = double(result.repeats.rows), across = double(result.repeats.cols);
  work[Work::Matmuls] += !attr::OutlastsTrip::of(dot);
  awaited.clear();

  if (result.kind == LayoutKind::Threads) {
    auto depth = double(terms);
    double run = kCopyBytes / elementBytes, cols = across * double(result.elements);
    issue(slotsOf(dot) * depth / (dot.getHalfSums() ? 1.5 : 1));
    // Threads that read the same element get it together.
    readOperand(dot.getA(), depth * down / run, depth * down / run * threads * 4);
    readOperand(dot.getB(), depth * across, depth * cols * elementBytes * threads / 2);
    return;
  }

  auto side = double(result.block.rows), depth = double(roundUp(terms, result.block.rows));
  double subgroups = threads / double(device.subgroupSize), steps = depth / side;
  if (layouts.usesWarpgroups(dot)) {
    const MatrixUnit &unit = *device.warpgroupUnitFor(tile::elementOf(dot.getB().getType()));
    double rows = down * side * subgroups, cols = double(roundUp(result.extent.cols, unit.n));
    work[Work::WarpgroupMultiplyAdds] += rows * cols * depth;
    readOperand(dot.getA(), 0, rows * depth * elementBytes);
    readOperand(dot.getB(), 3 * down * steps, rows / double(unit.m) * cols * depth * elementBytes);
    return;
  }

  // A unit takes twice as long for tf32, and a split product is three.
  bool isSplit = dot.getSplit() || (elementBytes == 4 && device.hasCooperativeMatrices());
  double passes = (isSplit ? 3 : 1) * (device.hasCooperativeMatrices() ? 1 : elementBytes / 2);
  double blocks = down * across * steps * passes, blockBytes = side * side * elementBytes;
  work[Work::SubgroupMultiplyAdds] += blocks * subgroups * side * side * side;
  double lengthBefore = demand.length;
  issue(2 * blocks + (isSplit ? 3 * double(result.elements) * (down + across) * steps : 0));
  double loads = steps * (elementBytes == 2 ? 1 : 4);
  readOperand(dot.getA(), down * loads, down * steps * subgroups * blockBytes);
  readOperand(dot.getB(), across * loads, across * steps * subgroups * blockBytes);
  // A split product's steps are a loop, unless its left operand is in registers.
  if (dot.getSplit() && isa<tile::MatrixType>(dot.getA().getType()))
    demand.length = std::lerp(lengthBefore, demand.length, 1 / steps);
}

// A trip of one warpgroup MMA and its copies keeps the matrix unit and shared memory at work
// together, and takes as long as the busier one.
void Counter::overlapUnits(Work &trip) const {
  double cycles = std::exchange(trip[Work::SharedBytes], 0) / double(device.lanes);
  trip[Work::WarpgroupMultiplyAdds] =
      std::max(trip[Work::WarpgroupMultiplyAdds], cycles * double(device.matrixMultiplyAdds));
}

void Counter::countLoop(scf::ForOp loop, Work &total) {
  auto hint = loop->getAttrOfType<IntegerAttr>(kTrips);
  std::optional<APInt> known = loop.getStaticTripCount();
  int64_t trips = hint ? hint.getInt() : known ? known->getSExtValue() : 1;
  Work body;
  awaited.clear();
  count(*loop.getBody(), body);
  awaited.clear();
  if (auto dots = loop.getOps<tile::DotOp>(); llvm::hasSingleElement(dots) &&
                                              layouts.usesWarpgroups(*dots.begin()) &&
                                              !loop.getOps<tile::AsyncCopyOp>().empty())
    overlapUnits(body);
  if (trips >= 0)
    total.add(body, double(trips));
  else
    (trips == kOverItems ? demand.perItem : demand.perTile).add(body);
}

void Counter::count(Block &block, Work &total) {
  for (Operation &op : block) {
    if (auto loop = dyn_cast<scf::ForOp>(op)) {
      countLoop(loop, total);
      continue;
    }
    if (llvm::any_of(op.getOperands(),
                     [&](Value v) { return awaited.contains(v.getDefiningOp()); }))
      awaited.insert(&op);
    work = {};
    TypeSwitch<Operation *>(&op)
        .Case([&](tile::MapOp map) {
          Expansion each = expansionOf(map);
          double distinct =
              slotsOf(map) / double(std::min(constancy.of(map), geometryOf(map).run()));
          issue(distinct * each.instructions);
          work[Work::SpecialFunctions] += threads * distinct * each.specialFunctions;
        })
        .Case([&](tile::LoadOp load) {
          if (isCopied(load))
            return;
          access(load, load, Work::LoadedBytes);
          wait(load);
        })
        .Case([&](tile::StoreOp store) { access(store, store.getValue(), Work::StoredBytes); })
        .Case([&](tile::AtomicOp add) {
          issue(3 * slotsOf(add.getValue()));
          work[Work::Atomics] += threads * slotsOf(add.getValue());
        })
        .Case<tile::SharedAtomicAddOp, tile::SharedStoreOp>([&](auto add) {
          // Random addresses meet in a bank about three at a time.
          issue(2 * slotsOf(add.getValue()));
          work[Work::SharedBytes] += 3 * 4 * threads * slotsOf(add.getValue());
        })
        .Case([&](tile::ToSharedOp shared) {
          if (!shared.getDirect() && isa<tile::TileType>(shared.getSource().getType()))
            return moveShared(shared.getSource());
          copy(shared.getSource(), false);
          wait(shared);
        })
        .Case([&](tile::AsyncCopyOp async) { copy(async.getSource(), device.asyncCopies); })
        .Case([&](thread::AwaitCopiesOp await) {
          bool startsLoop = &op == &block.front();
          work[device.asyncCopies ? Work::PipelinedLoads : Work::StagedLoads] +=
              startsLoop ? 1 / double(await.getPending() + 1) : 0;
        })
        .Case([&](tile::PipelineBufferOp buffer) { wait(buffer); })
        .Case([&](tile::FromSharedOp read) { moveShared(read); })
        .Case([&](tile::GatherOp gather) {
          issue(2 * slotsOf(gather));
          work[Work::SharedBytes] += 2 * 4 * threads * slotsOf(gather);
        })
        .Case([&](tile::DotOp dot) { multiply(dot); })
        .Case([&](tile::FoldOp fold) {
          issue(slotsOf(fold.getInput()) + 4 * slotsOf(fold) * llvm::Log2_64(fold.getGroup()));
        })
        .Case([&](tile::ReduceOp reduce) {
          Geometry from = geometryOf(reduce.getInput());
          int64_t lanes = from.kind == LayoutKind::Threads ? from.holders.cols : 4;
          issue(slotsOf(reduce.getInput()) + 4 * slotsOf(reduce) * llvm::Log2_64(lanes));
        })
        .Case([&](thread::BarrierOp) {
          work[Work::Barriers] += 1;
          awaited.clear();
        });
    total.add(work);
  }
}

} // namespace

Demand countWork(thread::KernelOp kernel, const Device &device) {
  Counter counter(kernel, device);
  Work outside;
  counter.count(*kernel.getBody(), outside);
  counter.demand.perWorkgroup = outside;
  return counter.demand;
}

} // namespace nnc
