// Software pipelining. A trip that copies its operands and then multiplies them waits for device
// memory. So each operand gets a buffer of several stages, and a trip multiplies one stage while
// the copies for later trips are in flight:
//
//     start the copies for the first trips
//     for each trip
//       await this trip's stage; barrier, after which nobody reads the last trip's
//       start the copy for a later trip, into the last trip's stage
//       multiply
//
// A warpgroup MMA that must end with its trip leaves the matrix unit idle at each barrier. With a
// stage to spare it runs on into the next trip, and the copies go to the stage before the last.
//
// Where the loop is the only such one for a tile, the first copies for the next tile start right
// behind it, and are in flight during the epilogue.
//
// Needs: promoted tiles. Leaves: pipeline buffers for the loops that had `nnc.pipeline_stages`.

#include "dialects/nnc/Dialect.h"
#include "passes/schedule/Copies.h"
#include "passes/schedule/Layouts.h"
#include "passes/schedule/Recipe.h"
#include "passes/schedule/Rewrites.h"
#include "passes/schedule/Storage.h"

#include "mlir/IR/Matchers.h"
#include "mlir/IR/PatternMatch.h"

namespace nnc {
namespace {
using nn::MapKind;

/// An operand of a matmul that is copied to shared memory anew in each trip.
struct Operand {
  tile::ToSharedOp copy;
  Recipe recipe;
  Value buffer;
};

// The recipe also runs for trips past the end, so it may load nothing but the source itself.
std::optional<Operand> pipelinedOperand(tile::ToSharedOp copy, scf::ForOp loop) {
  Operation *source = copy.getSource().getDefiningOp();
  std::optional<Recipe> recipe = Recipe::of(source, loop);
  if (!recipe || recipe->gathers() || !(copy.getDirect() || isa<tile::WindowOp>(source)))
    return std::nullopt;
  return Operand{copy, *recipe};
}

class Pipeliner {
public:
  Pipeliner(scf::ForOp loop, const Device &device, int64_t stages)
      : loop(loop), device(device), b(loop.getLoc(), loop), stages(stages), ahead(stages - 1) {
    for (auto copy : loop.getOps<tile::ToSharedOp>())
      if (std::optional<Operand> operand = pipelinedOperand(copy, loop))
        operands.push_back(*operand);
    if (std::optional<APInt> trips = loop.getStaticTripCount();
        trips && trips->getSExtValue() <= stages && device.asyncCopies)
      this->stages = ahead = std::max<int64_t>(trips->getSExtValue(), 1);
    if (tile::DotOp dot = loneWarpgroupMma(); dot && ahead < this->stages && canOutlastTrip(dot)) {
      attr::OutlastsTrip::set(dot, b.getUnitAttr());
      --ahead;
    }
  }

  void run() {
    if (operands.empty())
      return;
    for (Operand &operand : operands)
      operand.buffer = tile::PipelineBufferOp::create(b, operand.copy.getType(), stages, nullptr);
    start();
    IRRewriter rewriter(b);
    auto advance = [&](OpBuilder &, Location, ArrayRef<BlockArgument>) -> SmallVector<Value> {
      return {loop.getLowerBound()};
    };
    loop =
        cast<scf::ForOp>(*loop.replaceWithAdditionalYields(rewriter, integer(0), false, advance));
    rewriteBody();
    if (device.asyncCopies)
      startInTileBefore();
  }

private:
  Value integer(int64_t value) { return arith::ConstantIntOp::create(b, value, 32); }
  Value map(MapKind kind, ValueRange inputs) {
    bool isTruth = kind == MapKind::Lt || kind == MapKind::Eq || kind == MapKind::And;
    return tile::MapOp::create(b, isTruth ? b.getI1Type() : b.getI32Type(), kind, inputs);
  }
  Value later(Value counter, int64_t trips) {
    return map(MapKind::Add, {counter, map(MapKind::Mul, {loop.getStep(), integer(trips)})});
  }
  Value stageOf(const Operand &operand, Value number) {
    return tile::PipelineStageOp::create(b, operand.buffer.getType(), operand.buffer, number);
  }

  void startCopies(Value number, Value counter) {
    Value comes = map(MapKind::Lt, {counter, loop.getUpperBound()});
    IRMapping values;
    values.map(loop.getInductionVar(), counter);
    for (Operand &operand : operands) {
      Value source = operand.recipe.clone(b, values);
      tile::AsyncCopyOp::create(b, source, stageOf(operand, number), comes);
    }
  }

  void start() {
    Operation *before = loop->getPrevNode();
    for (int64_t trip : llvm::seq(ahead)) {
      if (trip != 0)
        thread::AwaitCopiesOp::create(b, ahead);
      startCopies(integer(trip), later(loop.getLowerBound(), trip));
    }
    for (Operation *op = before->getNextNode(); op != loop; op = op->getNextNode())
      prologue.insert(op);
  }

  tile::DotOp loneWarpgroupMma() {
    auto dots = loop.getOps<tile::DotOp>();
    LayoutChooser layouts(loop->getParentOfType<thread::KernelOp>(), device);
    return llvm::hasSingleElement(dots) && layouts.usesWarpgroups(*dots.begin()) ? *dots.begin()
                                                                                 : nullptr;
  }

  bool canOutlastTrip(tile::DotOp dot) const {
    // Copies that run only one trip ahead come too late.
    constexpr int64_t kLeastStages = 4;
    auto isStaged = [&](Value matrix) {
      return llvm::any_of(operands,
                          [&](const Operand &each) { return each.copy == matrix.getDefiningOp(); });
    };
    auto sum = dyn_cast_if_present<BlockArgument>(dot.getSum());
    return stages >= kLeastStages && isStaged(dot.getA()) && isStaged(dot.getB()) && sum &&
           sum.hasOneUse() && dot->hasOneUse() &&
           &*dot->use_begin() == scf::ForOp(loop).getTiedLoopYieldedValue(sum);
  }

  /// The prologue and what it needs of a trip of `tiles`, in order. None unless all of that follows
  /// from the counter.
  std::optional<SmallVector<Operation *>> sliceOfPrologue(scf::ForOp tiles) const {
    SetVector<Operation *> slice = prologue;
    for (size_t next = 0; next < slice.size(); ++next)
      for (Value operand : slice[next]->getOperands()) {
        Operation *op = operand.getDefiningOp();
        if (operand == tiles.getInductionVar() || tiles.isDefinedOutsideOfLoop(operand) ||
            slice.contains(op) || isa_and_present<tile::PipelineBufferOp>(op))
          continue;
        if (!isa_and_present<tile::MapOp, tile::IotaOp, tile::BroadcastOp, arith::ConstantOp>(op))
          return std::nullopt;
        slice.insert(op);
      }
    SmallVector<Operation *> ops = slice.takeVector();
    llvm::sort(ops, [](Operation *a, Operation *b) { return a->isBeforeInBlock(b); });
    return ops;
  }

  // The stages are then in use for the whole tile, so nothing else may want their memory.
  void startInTileBefore() {
    auto tiles = dyn_cast<scf::ForOp>(loop->getParentOp());
    auto wantsMemory = [&](Operation &op) {
      return &op != loop &&
             (isa<scf::ForOp>(op) || (isa<tile::ToSharedOp>(op) && loop->isBeforeInBlock(&op)));
    };
    if (!tiles || attr::Recurrence::of(tiles) || attr::PipelineStages::of(tiles) ||
        llvm::any_of(*tiles.getBody(), wantsMemory))
      return;
    std::optional<SmallVector<Operation *>> slice = sliceOfPrologue(tiles);
    if (!slice)
      return;
    auto startFor = [&](Value tile) {
      Value comes = map(MapKind::Lt, {tile, tiles.getUpperBound()});
      IRMapping values;
      values.map(tiles.getInductionVar(), tile);
      for (Operation *op : *slice) {
        auto copy = dyn_cast<tile::AsyncCopyOp>(op);
        Value both =
            copy ? map(MapKind::And, {comes, values.lookup(copy.getCondition())}) : nullptr;
        if (Operation *clone = b.clone(*op, values); copy)
          cast<tile::AsyncCopyOp>(clone).getConditionMutable().assign(both);
      }
    };
    for (Operand &operand : operands)
      operand.buffer.getDefiningOp()->moveBefore(tiles);
    b.setInsertionPoint(tiles);
    startFor(tiles.getLowerBound());
    b.setInsertionPointAfter(loop);
    thread::BarrierOp::create(b);
    startFor(map(MapKind::Add, {tiles.getInductionVar(), tiles.getStep()}));
    for (Operation *op : llvm::reverse(prologue))
      op->erase();
  }

  void rewriteBody() {
    Block *body = loop.getBody();
    Value number = body->getArguments().back();
    b.setInsertionPointToStart(body);
    thread::AwaitCopiesOp::create(b, ahead - 1);
    thread::BarrierOp::create(b);
    for (Operand &operand : operands)
      operand.copy.replaceAllUsesWith(stageOf(operand, number));
    auto stageAfter = [&](int64_t trips) {
      return map(MapKind::Add,
                 {number, map(MapKind::Select, {map(MapKind::Lt, {number, integer(stages - trips)}),
                                                integer(trips), integer(trips - stages)})});
    };
    body->getTerminator()->getOpOperands().back().set(stageAfter(1));
    // It is started first, and runs while the copies are issued.
    if (loneWarpgroupMma())
      b.setInsertionPoint(body->getTerminator());
    if (ahead < stages)
      startCopies(stageAfter(ahead), later(loop.getInductionVar(), ahead));
  }

  scf::ForOp loop;
  const Device &device;
  ImplicitLocOpBuilder b;
  /// The copies for `ahead` trips start before the loop: for all trips, if there are enough stages.
  int64_t stages, ahead;
  SmallVector<Operand> operands;
  SetVector<Operation *> prologue;
};

} // namespace

void pipelineLoops(thread::KernelOp kernel, const Device &device) {
  kernel.walk([&](scf::ForOp loop) {
    if (IntegerAttr stages = attr::PipelineStages::take(loop))
      Pipeliner(loop, device, stages.getInt()).run();
  });
  eraseDeadOps(*kernel.getBody());
}

} // namespace nnc
