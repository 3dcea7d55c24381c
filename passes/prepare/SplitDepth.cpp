// A layer with few rows and few outputs has too few tiles to fill a GPU, and each runs through all
// of K, one wait for memory after another. So K is cut into parts that different workgroups take,
// and the next launch adds them up in a fixed order.

#include "dialects/Device.h"
#include "dialects/nn/Expr.h"
#include "dialects/nn/Loops.h"
#include "passes/analysis/Decoding.h"
#include "passes/analysis/Rows.h"
#include "passes/graph/Batches.h"
#include "passes/prepare/Passes.h"

namespace nnc {
#define GEN_PASS_DEF_SPLITDEPTHPASS
#include "passes/prepare/Passes.h.inc"

using namespace nn;
namespace {

/// A smaller tile than this leaves a matrix unit waiting for its operands.
constexpr int64_t kTileSide = 64;
/// Of K: a part starts at a whole block of the packed matrix, and is long enough for a pipeline.
constexpr int64_t kBlock = 16, kLeastPart = 256;
/// About what a workgroup takes for each element of K, when nothing else hides its waits.
constexpr int64_t kNanosecondsPerTerm = 3;

int64_t partsFor(MatmulOp op, const Device &device) {
  constexpr int64_t kMostParts = 32;
  Rows rows = Rows::of(shapeOf(op).take_front(op.getRowAxes()));
  int64_t depth = rows.widthOf(op.getLhs());
  int64_t tiles = ceilDiv(rows.at(tunedBatchOf(op->getParentOfType<ModuleOp>())), kTileSide) *
                  ceilDiv(rows.widthOf(op), kTileSide);
  int64_t parts = std::min({device.multiprocessors / tiles, depth / kLeastPart, kMostParts});
  while (parts > 1 && depth % (parts * kBlock) != 0)
    --parts;
  // The sum takes a launch, and a trip to memory.
  return parts > 1 && (depth - depth / parts) * kNanosecondsPerTerm > 3 * device.launchNanoseconds
             ? parts
             : 1;
}

void split(MatmulOp op, int64_t parts) {
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  Shape shape(shapeOf(op).take_front(op.getRowAxes()));
  int64_t axis = std::ssize(shape), width = Rows::of(shape).widthOf(op);
  // With the packed matrix's padding, tiles can divide a part.
  shape.append({parts, roundUp(width, width > kTileSide ? kTileSide : kBlock)});
  auto inParts = cast<MatmulOp>(builder.clone(*op));
  inParts.setParts(parts);
  inParts.getResult().setType(typeOf(op).clone(shape));
  Expr sum = reduce(ReduceKind::Sum, slice({builder, inParts}, axis + 1, 0, width), axis);
  op.replaceAllUsesWith(reshape(sum, shapeOf(op)).value());
  op.erase();
}

struct SplitDepthPass : impl::SplitDepthPassBase<SplitDepthPass> {
  void runOnOperation() override {
    EntryOp entry = getOperation();
    Device device = Device::of(entry);
    if (!device.scratchpad)
      return;
    DenseSet<Operation *> inLoops;
    for (LoopOp loop : entry.getOps<LoopOp>())
      inLoops.insert_range(membersOf(loop));
    for (MatmulOp op : llvm::make_early_inc_range(entry.getOps<MatmulOp>()))
      if (int64_t parts = partsFor(op, device); parts > 1 && !decodes(op) && !inLoops.contains(op))
        split(op, parts);
  }
};

} // namespace
} // namespace nnc
