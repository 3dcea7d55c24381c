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
  }

  void run() {
    if (operands.empty())
      return;
    start();
    IRRewriter rewriter(b);
    auto advance = [&](OpBuilder &, Location, ArrayRef<BlockArgument>) -> SmallVector<Value> {
      return {loop.getLowerBound()};
    };
    loop =
        cast<scf::ForOp>(*loop.replaceWithAdditionalYields(rewriter, integer(0), false, advance));
    rewriteBody();
  }

private:
  Value integer(int64_t value) { return arith::ConstantIntOp::create(b, value, 32); }
  Value map(MapKind kind, ValueRange inputs) {
    bool compares = kind == MapKind::Lt || kind == MapKind::Eq;
    return tile::MapOp::create(b, compares ? b.getI1Type() : b.getI32Type(), kind, inputs);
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
    for (Operand &operand : operands)
      operand.buffer = tile::PipelineBufferOp::create(b, operand.copy.getType(), stages, nullptr);
    for (int64_t trip : llvm::seq(ahead)) {
      if (trip != 0)
        thread::AwaitCopiesOp::create(b, ahead);
      startCopies(integer(trip), later(loop.getLowerBound(), trip));
    }
  }

  // A lone warpgroup MMA is started first, and runs while the copies are issued.
  bool copiesLast() {
    auto dots = loop.getOps<tile::DotOp>();
    return llvm::hasSingleElement(dots) &&
           LayoutChooser(loop->getParentOfType<thread::KernelOp>(), device)
               .usesWarpgroups(*dots.begin());
  }

  void rewriteBody() {
    Block *body = loop.getBody();
    Value number = body->getArguments().back();
    b.setInsertionPointToStart(body);
    thread::AwaitCopiesOp::create(b, ahead - 1);
    thread::BarrierOp::create(b);
    for (Operand &operand : operands)
      operand.copy.replaceAllUsesWith(stageOf(operand, number));
    auto unless = [&](int64_t end, int64_t wrapped, int64_t step) {
      return map(MapKind::Select, {map(MapKind::Eq, {number, integer(end)}), integer(wrapped),
                                   map(MapKind::Add, {number, integer(step)})});
    };
    body->getTerminator()->getOpOperands().back().set(unless(stages - 1, 0, 1));
    if (copiesLast())
      b.setInsertionPoint(body->getTerminator());
    if (ahead < stages)
      startCopies(unless(0, stages - 1, -1), later(loop.getInductionVar(), ahead));
  }

  scf::ForOp loop;
  const Device &device;
  ImplicitLocOpBuilder b;
  /// The copies for `ahead` trips start before the loop: for all trips, if there are enough stages.
  int64_t stages, ahead;
  SmallVector<Operand> operands;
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
