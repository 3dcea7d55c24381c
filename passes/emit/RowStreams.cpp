// The part of a group's emitter that finds the roots which stream a row, and gives them one loop.

#include "dialects/nn/Evaluate.h"
#include "passes/analysis/Softmax.h"
#include "passes/emit/BatchedMatmuls.h"
#include "passes/emit/GroupEmitter.h"
#include "passes/thread/ScalarCode.h"

#include "llvm/Support/SaveAndRestore.h"

namespace nnc::fusion {
using tile::kUniform;

/// The most reductions that share a loop, as each holds its result in registers throughout.
constexpr size_t kMostStreams = 3;

// Each chunk of a recomputed matmul is reduced at once, in its accumulator's layout.
std::optional<Stream> GroupEmitter::streamOfRow(nn::ReduceOp op) {
  Value input = op.getInput();
  if (!group.rowsPerMatrix || !reducesWholeRows(op) || evaluator.holds(input))
    return std::nullopt;
  Stream stream{.length = group.rows.widthOf(input)};
  TypedAttr identity = identityOf(op.getKind(), tileElementOf(op));
  if (op.getAxes().size() == 1)
    stream.skipTriangle(kernel, group.tiling, input, op.getAxes().front(),
                        evaluator.indicesOf(input, 0), nn::numberOf(identity));
  if (stream.length <= group.tiling.chunk && !stream.from && !stream.to)
    return std::nullopt;
  stream.initial = b.broadcast(b.constant(identity), {tileRows, kUniform});
  stream.fold = [this, op, input](const Columns &columns, Value total) mutable {
    return b.map(combinerOf(op.getKind()), {total, reduceTile(op, fullTile(input, columns))});
  };
  return stream;
}

std::optional<Stream> GroupEmitter::streamOf(Operation *root) {
  if (auto reduction = dyn_cast<nn::ReduceOp>(root); reduction && !isAccumulation(root))
    return streamOfRow(reduction);
  if (!isBatchedMatmul(root))
    return std::nullopt;
  auto op = cast<nn::ContractOp>(root);
  Columns columns = columnsFor(group.rows.widthOf(op));
  llvm::SaveAndRestore current(accesses.columns, columns);
  return streamOfBatched(kernel, evaluator, op, evaluator.indicesOf(op, columns.index),
                         group.tiling);
}

bool GroupEmitter::hasOperands(Operation *root, Operation *given) const {
  bool has = true;
  walkOperands(root->getOperands(), [&](Value value) {
    Operation *op = value.getDefiningOp();
    const Group *maker = kernel.plan.groupOf(op);
    if (!maker || (maker == &group && !isa<nn::MatmulOp, nn::ContractOp, nn::ReduceOp>(op)))
      return has;
    has &= maker != &group || op == given || computed.contains(op);
    return false;
  });
  return has;
}

bool GroupEmitter::streamTogether(ArrayRef<Operation *> roots) {
  std::optional<Stream> lead = streamOf(roots.front());
  if (!lead)
    return false;
  SetVector<Operation *> matmuls = kernel.plan.recomputedFor(roots.front());
  SmallVector<Operation *> joined{roots.front()};
  SmallVector<Stream> streams{*lead};
  auto maximum = dyn_cast<nn::ReduceOp>(roots.front());
  OnlineSoftmax softmax(kernel.b, evaluator);
  for (Operation *root : roots.drop_front()) {
    auto isShared = [&](Operation *matmul) { return matmuls.contains(matmul); };
    if (joined.size() == kMostStreams || computed.contains(root) ||
        llvm::none_of(kernel.plan.recomputedFor(root), isShared))
      continue;
    Value peak = maximum ? peakScaling(root, maximum) : nullptr;
    if (!hasOperands(root, peak ? maximum : nullptr) || (peak && !softmax.admits(peak)))
      continue;
    if (std::optional<Stream> stream = streamOf(root); stream && stream->runsLike(*lead)) {
      joined.push_back(root);
      streams.push_back(*stream);
      if (peak)
        softmax.follow(peak, streams.size() - 1);
    }
  }
  softmax.rewrite(streams);
  SmallVector<Value> results = runStreams(kernel, streams, group.tiling);
  softmax.finish(roots.front()->getResult(0), results);
  for (auto [root, result] : llvm::zip(joined, results))
    evaluator.define(root->getResult(0), result);
  computed.insert_range(joined);
  return true;
}

bool GroupEmitter::reducesLongRows(nn::ReduceOp op) {
  return reducesWholeRows(op) && group.rows.widthOf(op.getInput()) > group.tiling.chunk &&
         !evaluator.holds(op.getInput());
}

// Whole chunks are combined element by element, and only their total is reduced.
void GroupEmitter::reduceLongRows(ArrayRef<Operation *> roots) {
  SmallVector<nn::ReduceOp> joined{cast<nn::ReduceOp>(roots.front())};
  Value first = joined.front().getInput();
  for (Operation *root : roots.drop_front())
    if (auto op = dyn_cast<nn::ReduceOp>(root);
        op && joined.size() < kMostStreams && !computed.contains(op) && !isAccumulation(op) &&
        shapeOf(op.getInput()) == shapeOf(first) && reducesLongRows(op) && hasOperands(op) &&
        !streamOfRow(op))
      joined.push_back(op);

  int64_t chunk = group.tiling.chunk;
  SmallVector<Value> tails, initial;
  for (nn::ReduceOp op : joined) {
    tails.push_back(b.constant(identityOf(op.getKind(), tileElementOf(op))));
    initial.push_back(b.broadcast(tails.back(), {tileRows, chunk}));
  }
  auto foldChunk = [&](const Columns &columns, const Index &, ValueRange folded) {
    SmallVector<Value> next(folded);
    for (auto [op, total, tail] : llvm::zip(joined, next, tails)) {
      Value tile = fullTile(op.getInput(), columns);
      if (columns.count == chunk)
        total = b.map(combinerOf(op.getKind()), {total, tile});
      else
        tail = reduceTile(op, tile);
    }
    return next;
  };
  SmallVector<Value> chunks =
      accesses.overChunks({group.rows.widthOf(first), chunk}, initial, foldChunk);
  for (auto [op, total, tail] : llvm::zip(joined, chunks, tails)) {
    evaluator.define(op, b.map(combinerOf(op.getKind()), {reduceTile(op, total), tail}));
    computed.insert(op);
  }
}

} // namespace nnc::fusion
