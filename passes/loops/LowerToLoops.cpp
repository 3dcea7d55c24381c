// Lowers tile code to vector loops, because on a CPU one thread does the work of a workgroup.
// Needs: tile code without layouts. Leaves: thread code.

#include "passes/loops/Cursor.h"
#include "passes/loops/Matmuls.h"
#include "passes/loops/Passes.h"
#include "passes/loops/Reductions.h"
#include "passes/loops/Transposes.h"
#include "passes/thread/ScalarCode.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace nnc {
#define GEN_PASS_DEF_LOWERTOLOOPS
#include "passes/loops/Passes.h.inc"
} // namespace nnc

namespace nnc::loops {
namespace {

bool isTile(Type type) { return isa<tile::TileType>(type); }
bool isTileOp(Operation *op) { return isa<tile::TileDialect>(op->getDialect()); }

/// Why `op` has no loops, or nothing if it has.
StringRef obstacleIn(Operation *op, int64_t lanes) {
  if (isa<tile::ToSharedOp, tile::FromSharedOp, tile::PrefetchOp>(op))
    return "is for GPUs only";
  if (auto dot = dyn_cast<tile::DotOp>(op); dot && dot.getTransposeB())
    return "has a transposed second operand, which only a matrix unit reads";
  if (auto turn = dyn_cast<tile::TransposeOp>(op);
      turn && (turn.getType().getRows() % lanes != 0 || turn.getType().getCols() % lanes != 0))
    return "needs whole vectors along both axes";
  if (auto window = dyn_cast<tile::WindowOp>(op);
      window && window.getType().getPanel() < window.getType().getCols())
    return "has more than one panel, which a CPU does not read";
  if (auto fold = dyn_cast<tile::FoldOp>(op);
      fold && (fold.getAxis() || tile::extentOf(fold.getType()) != tile::Extent{.cols = lanes}))
    return "must fold a whole tile to one vector on a CPU";
  if (isTileOp(op) && !isa<scf::ForOp, thread::KernelOp>(op->getParentOp()))
    return "stands in a region that is not a loop's";
  return {};
}

/// Writes thread code in front of the ops of tile code, which stay until all are lowered.
class Lowering {
public:
  explicit Lowering(LoopBuilder &builder) : builder(builder) {}

  void lower(Operation *op) {
    builder.setLoc(op->getLoc());
    TypeSwitch<Operation *>(op)
        .Case([&](scf::ForOp loop) { lowerLoop(loop); })
        .Case([&](arith::ConstantOp constant) { lowerConstant(constant); })
        .Case([&](tile::DotOp dot) { lowerDot(builder, dot); })
        .Case([&](tile::TransposeOp turn) { lowerTranspose(builder, turn); })
        .Case([&](tile::ReduceOp reduce) { lowerReduce(builder, reduce); })
        .Case([&](tile::FoldOp fold) { lowerFold(builder, fold); })
        .Case([&](tile::StoreOp store) {
          forEachVector(builder, tile::extentOf(store.getValue().getType()),
                        [&](Cursor &at) { at.store(store); });
        })
        .Case([&](tile::AtomicOp add) {
          forEachVector(builder, tile::extentOf(add.getValue().getType()),
                        [&](Cursor &at) { at.atomic(add); });
        })
        .Case([&](tile::AccumulateOp add) {
          forEachVector(builder, tile::extentOf(add.getValue().getType()),
                        [&](Cursor &at) { at.accumulate(add); });
        })
        .Case([](tile::WindowOp) {})
        .Case([&](tile::GatherOp gather) { define(gather.getResult()); })
        .Case<tile::IotaOp, tile::MapOp, tile::BroadcastOp, tile::LoadOp>([&](Operation *) {
          if (isTile(op->getResult(0).getType()))
            define(builder.groupAt(op));
          else
            define(op->getResult(0));
        })
        .Default([&](Operation *) { builder.clone(*op, builder.scalars); });
  }

private:
  void lowerConstant(arith::ConstantOp constant) {
    Value value = builder.clone(*constant)->getResult(0);
    if (value.getType().isIntOrFloat() && registerType(value.getType()) != value.getType())
      value = widenLoaded(builder, value);
    builder.scalars.map(constant.getResult(), value);
  }

  /// Computes a scalar, or stored tiles of one extent.
  void define(ValueRange values) {
    if (values.empty())
      return;
    forEachVector(builder, tile::extentOf(values.front().getType()), [&](Cursor &at) {
      auto computed = llvm::map_to_vector(values, [&](Value value) { return at.define(value); });
      for (auto [value, elements] : llvm::zip(values, computed)) {
        if (isTile(value.getType()))
          at.set(value, elements);
        else
          builder.scalars.map(value, elements);
      }
    });
  }

  /// Hands `values` to the arguments of `loop`. Tiles go to their storage; scalars are returned.
  SmallVector<Value> carry(ValueRange values, scf::ForOp loop) {
    SmallVector<Value> scalars;
    for (auto [value, argument] : llvm::zip(values, loop.getRegionIterArgs())) {
      if (!isTile(value.getType()))
        scalars.push_back(builder.scalars.lookupOrDefault(value));
      else if (!builder.shareStorage(value, argument))
        forEachVector(builder, tile::extentOf(value.getType()),
                      [&](Cursor &at) { at.set(argument, at.get(value)); });
    }
    return scalars;
  }

  void mapScalars(ValueRange values, ValueRange scalars) {
    auto isScalar = [](Value value) { return !isTile(value.getType()); };
    builder.scalars.map(llvm::make_filter_range(values, isScalar), scalars);
  }

  void lowerLoop(scf::ForOp loop) {
    auto scalar = [&](Value value) { return builder.scalars.lookupOrDefault(value); };
    auto lowered = scf::ForOp::create(
        builder, scalar(loop.getLowerBound()), scalar(loop.getUpperBound()), scalar(loop.getStep()),
        carry(loop.getInitArgs(), loop), [](OpBuilder &, Location, Value, ValueRange) {},
        loop.getUnsignedCmp());
    mapScalars(loop.getBody()->getArguments(), lowered.getBody()->getArguments());
    mapScalars(loop.getResults(), lowered.getResults());

    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPointToStart(lowered.getBody());
    for (Operation &op : loop.getBody()->without_terminator())
      lower(&op);
    scf::YieldOp::create(builder, carry(loop.getYieldedValues(), loop));
  }

  LoopBuilder &builder;
};

struct LowerToLoops : impl::LowerToLoopsBase<LowerToLoops> {
  void runOnOperation() override {
    thread::KernelOp kernel = getOperation();
    Device device = Device::of(kernel);
    if (failed(check(kernel, device)))
      return signalPassFailure();

    Placement placement = placeTiles(kernel, device.vectorLanes);
    auto tileCode = llvm::to_vector(llvm::make_pointer_range(*kernel.getBody()));
    LoopBuilder builder(kernel, device, std::move(placement));
    Lowering lowering(builder);
    for (Operation *op : tileCode)
      lowering.lower(op);
    for (Operation *op : llvm::reverse(tileCode))
      op->erase();
  }

  static LogicalResult check(thread::KernelOp kernel, const Device &device) {
    if (device.vectorLanes == 0)
      return kernel.emitOpError("needs a device with 'vector_lanes'");
    WalkResult walk = kernel.walk([&](Operation *op) -> WalkResult {
      StringRef obstacle = obstacleIn(op, device.vectorLanes);
      return obstacle.empty() ? success() : LogicalResult(op->emitOpError(obstacle));
    });
    return failure(walk.wasInterrupted());
  }
};

} // namespace
} // namespace nnc::loops
