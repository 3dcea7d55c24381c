#include "dialects/nn/RunningSums.h"

namespace nnc::nn {
namespace {

constexpr int64_t kBlock = 16;
constexpr int64_t kLongestBatch = int64_t{1} << 30;
/// Every sample pays for the padding of each level along any other dynamic axis. So its blocks stay
/// small, and after three levels all pairs of what is left are summed: no more than the first level
/// has, up to a length of 2^28.
constexpr int64_t kLongestInBlocks = 2 * kBlock * kBlock * kBlock * kBlock;

/// Each level of blocks along the batch is a launch, however short the batch turns out to be. So
/// the blocks are as large as leaves one of them, with all its columns, less work than a launch.
int64_t blockAlongBatch(Expr x) {
  constexpr int64_t kPairs = 1 << 17, kLargestBlock = 128;
  int64_t block = kLargestBlock, columns = 1;
  for (int64_t size : x.shape())
    columns *= followsBatch(size) ? 1 : tunedSize(size);
  while (block > kBlock && block * block * columns > kPairs)
    block /= 2;
  return block;
}

Expr positions(Expr like, ArrayRef<int64_t> shape, int64_t axis) {
  return broadcast(iota(like.builder(), shape[axis]), shape, axis);
}

/// For a value of the leading axes of `like`.
Expr alongRest(Expr leading, Expr like) {
  return broadcast(leading, like.shape(), axisRange(0, leading.rank()));
}

/// `x` along `axis + 1`, for each position on a new `axis`.
Expr forEachPosition(Expr x, int64_t axis) {
  Shape shape(x.shape());
  shape.insert(shape.begin() + axis, x.shape()[axis]);
  return broadcast(x, shape, otherAxes(x.rank() + 1, axis));
}

/// The position of the last start up to each element, or -1.
Expr latestStarts(Expr starts) {
  int64_t axis = starts.rank() - 1;
  Expr pairs = forEachPosition(starts, axis), from = positions(starts, pairs.shape(), axis + 1);
  Expr counts = pairs & (from <= positions(starts, pairs.shape(), axis));
  return reduce(ReduceKind::Max, select(counts, from, from.scalar(-1)), axis + 1);
}

// Its cost is the square of the axis's size. It selects its terms, because a matmul with a triangle
// of ones would multiply a later infinity by 0, and make earlier sums NaN.
Expr sumPredecessors(Expr x, int64_t axis, bool exclusive, Expr latest) {
  // Lanes run along the last axis, where each should keep a sum of its own.
  bool swaps = axis + 1 == x.rank() && !isDynamic(x.shape()[axis]);
  int64_t kept = swaps ? axis + 1 : axis, summed = swaps ? axis : axis + 1;
  Shape shape(x.shape());
  shape.insert(shape.begin() + axis, x.shape()[axis]);
  auto allBut = [&](Expr y, int64_t missing) {
    return broadcast(y, shape, otherAxes(y.rank() + 1, missing));
  };
  Expr to = positions(x, shape, kept), from = positions(x, shape, summed);
  Expr counts = exclusive ? from < to : from <= to, terms = allBut(x, kept);
  if (latest)
    counts = counts & (from >= (swaps ? allBut(latest, summed) : alongRest(latest, terms)));
  return reduce(ReduceKind::Sum, select(counts, terms, x.scalar(0)), summed);
}

// Sums within blocks, and adds to each the total of the blocks before it.
Expr sumByLevels(Expr x, int64_t axis, bool exclusive, Expr starts, int64_t longest) {
  int64_t size = x.shape()[axis];
  if (longest <= 2 * kBlock) {
    int64_t length = followsBatch(size) ? longest : size;
    auto fixed = [&](Expr y) { return y ? slice(y, axis, 0, length) : y; };
    Expr sums =
        sumPredecessors(fixed(x), axis, exclusive, starts ? latestStarts(fixed(starts)) : Expr());
    return slice(sums, axis, 0, size);
  }
  int64_t block = followsBatch(size) && longest < kLongestBatch ? blockAlongBatch(x) : kBlock;
  Expr blocks = inBlocks(x, axis, block);
  if (!starts) {
    Expr before = sumByLevels(reduce(ReduceKind::Sum, blocks, axis + 1), axis, true, {},
                              ceilDiv(longest, block));
    Expr within = sumPredecessors(blocks, axis + 1, exclusive, {});
    return outOfBlocks(
        within + broadcast(before, blocks.shape(), otherAxes(blocks.rank(), axis + 1)), axis, size);
  }

  Expr latest = latestStarts(inBlocks(starts, axis, block)), zero = x.scalar(0);
  Expr last = reduce(ReduceKind::Max, latest, axis + 1);
  Expr inTail = positions(x, blocks.shape(), axis + 1) >= alongRest(last, blocks);
  Expr upTo = sumByLevels(reduce(ReduceKind::Sum, select(inTail, blocks, zero), axis + 1), axis,
                          false, last >= 0, ceilDiv(longest, block));
  Expr before = slice(pad(upTo, axis, 1, 0), axis, 0, upTo.shape()[axis]);
  before = broadcast(before, blocks.shape(), otherAxes(blocks.rank(), axis + 1));
  return outOfBlocks(sumPredecessors(blocks, axis + 1, exclusive, latest) +
                         select(alongRest(latest < 0, blocks), before, zero),
                     axis, size);
}

} // namespace

Expr cumulativeSum(Expr x, int64_t axis, bool exclusive, Expr starts) {
  int64_t size = x.shape()[axis];
  int64_t longest = followsBatch(size) ? kLongestBatch : isDynamic(size) ? kLongestInBlocks : size;
  return sumByLevels(x, axis, exclusive, starts, longest);
}

} // namespace nnc::nn
