// A trip that copies its operands and then multiplies them waits for device memory. So each operand
// gets a ring of slots, and a trip multiplies one slot while the later trips' are being filled:
//
//     fill the slots of the first trips
//     for each trip
//       await this trip's slot; barrier, after which nobody reads the last trip's
//       fill the last trip's slot for a later one
//       multiply
//
// Needs: placed tiles. Leaves: rings in the loops that have `nnc.pipeline_stages`.

#include "dialects/nnc/Dialect.h"
#include "passes/schedule/Copies.h"
#include "passes/schedule/Layouts.h"
#include "passes/schedule/Rewrites.h"
#include "passes/schedule/Storage.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/PatternMatch.h"

namespace nnc {
namespace {
using nn::MapKind;

struct Stream {
  tile::ToSharedOp stage;
  /// The ops of the loop that make its source, in order.
  SmallVector<Operation *> recipe;
  Value ring;
};

// A recipe runs for trips that never come, so it must read nothing but the source itself.
std::optional<Stream> streamOf(tile::ToSharedOp stage, scf::ForOp loop) {
  Operation *source = stage.getSource().getDefiningOp();
  if (!source || source->getParentOp() != loop ||
      !(stage.getDirect() || isa<tile::WindowOp>(source)))
    return std::nullopt;
  SetVector<Operation *> ops;
  ops.insert(source);
  bool moves = false;
  for (size_t next = 0; next < ops.size(); ++next) {
    for (Value operand : ops[next]->getOperands()) {
      if (operand == loop.getInductionVar())
        moves = true;
      else if (loop.isDefinedOutsideOfLoop(operand))
        continue;
      else if (isa_and_present<tile::MapOp, tile::IotaOp, tile::BroadcastOp>(
                   operand.getDefiningOp()))
        ops.insert(operand.getDefiningOp());
      else
        return std::nullopt;
    }
  }
  SmallVector<Operation *> recipe = llvm::to_vector(ops);
  llvm::sort(recipe, [](Operation *a, Operation *b) { return a->isBeforeInBlock(b); });
  return moves ? std::optional(Stream{stage, recipe}) : std::nullopt;
}

class Pipeliner {
public:
  Pipeliner(scf::ForOp loop, const Device &device, int64_t slots)
      : loop(loop), device(device), b(loop.getLoc(), loop), slots(slots), ahead(slots - 1) {
    for (auto stage : loop.getOps<tile::ToSharedOp>())
      if (std::optional<Stream> stream = streamOf(stage, loop))
        streams.push_back(*stream);
    if (std::optional<APInt> trips = loop.getStaticTripCount();
        trips && trips->getSExtValue() <= slots && device.asyncCopies)
      this->slots = ahead = std::max<int64_t>(trips->getSExtValue(), 1);
  }

  void run() {
    if (streams.empty())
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
  Value slotOf(const Stream &stream, Value number) {
    return tile::PipelineStageOp::create(b, stream.ring.getType(), stream.ring, number);
  }

  void fill(Value number, Value counter) {
    Value comes = map(MapKind::Lt, {counter, loop.getUpperBound()});
    IRMapping values;
    values.map(loop.getInductionVar(), counter);
    for (Stream &stream : streams) {
      for (Operation *op : stream.recipe)
        if (!values.contains(op->getResult(0)))
          b.clone(*op, values);
      tile::AsyncCopyOp::create(b, values.lookup(stream.stage.getSource()), slotOf(stream, number),
                                comes);
    }
  }

  void start() {
    for (Stream &stream : streams)
      stream.ring = tile::PipelineBufferOp::create(b, stream.stage.getType(), slots, nullptr);
    for (int64_t trip : llvm::seq(ahead)) {
      if (trip != 0)
        thread::AwaitCopiesOp::create(b, ahead);
      fill(integer(trip), later(loop.getLowerBound(), trip));
    }
  }

  // A lone wide product is started first, and runs while the copies are issued.
  bool fillsLast() {
    auto dots = loop.getOps<tile::DotOp>();
    return llvm::hasSingleElement(dots) &&
           LayoutChooser(loop->getParentOfType<thread::KernelOp>(), device).isWide(*dots.begin());
  }

  void rewriteBody() {
    Block *body = loop.getBody();
    Value number = body->getArguments().back();
    b.setInsertionPointToStart(body);
    thread::AwaitCopiesOp::create(b, ahead - 1);
    thread::BarrierOp::create(b);
    for (Stream &stream : streams)
      stream.stage.replaceAllUsesWith(slotOf(stream, number));
    auto unless = [&](int64_t end, int64_t wrapped, int64_t step) {
      return map(MapKind::Select, {map(MapKind::Eq, {number, integer(end)}), integer(wrapped),
                                   map(MapKind::Add, {number, integer(step)})});
    };
    body->getTerminator()->getOpOperands().back().set(unless(slots - 1, 0, 1));
    if (fillsLast())
      b.setInsertionPoint(body->getTerminator());
    if (ahead < slots)
      fill(unless(0, slots - 1, -1), later(loop.getInductionVar(), ahead));
  }

  scf::ForOp loop;
  const Device &device;
  ImplicitLocOpBuilder b;
  /// `ahead` trips are filled before the loop: all of them, if there is room.
  int64_t slots, ahead;
  SmallVector<Stream> streams;
};

} // namespace

void pipelineLoops(thread::KernelOp kernel, const Device &device) {
  kernel.walk([&](scf::ForOp loop) {
    if (IntegerAttr slots = attr::PipelineStages::take(loop))
      Pipeliner(loop, device, slots.getInt()).run();
  });
  eraseDeadOps(*kernel.getBody());
}

} // namespace nnc
