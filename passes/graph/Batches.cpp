#include "passes/graph/Batches.h"

#include "dialects/nn/Random.h"
#include "dialects/nnc/Dialect.h"

namespace nnc {
using namespace nn;
namespace {

// Each round halves the chance that two neighbours stay together.
constexpr int kShuffleRounds = 10;
// Keeps the shuffle's keys apart from those of the initial weights.
constexpr double kShuffleStream = 0x73687566;

// A random permutation of 0 .. count - 1, by swap-or-not: each round pairs x with pivot - x modulo
// count, and swaps the pair or not on a coin that both of them toss alike. Every round is a
// bijection for any count, so no value has to be drawn again.
Expr shuffle(Expr x, Expr count, Expr key) {
  // Every thread repeats the work on keys, so they come from a generator that is cheaper than a
  // hash.
  auto nextKey = [&] {
    key = key * 1664525 + 1013904223;
    return key ^ (key >> 16);
  };
  Expr divisor = map(MapKind::Max, {count, count.scalar(1)});
  for (int round = 0; round < kShuffleRounds; ++round) {
    Expr offset = nextKey(), multiplier = nextKey();
    Expr pivot = map(MapKind::UnsignedRem, {offset, divisor});
    Expr mirror = pivot - x;
    Expr partner = select(mirror < 0, mirror + count, mirror);
    Expr coin = map(MapKind::Max, {x, partner}) * multiplier + offset < 0;
    x = select(coin, partner, x);
  }
  return x;
}

} // namespace

Batch takeNextBatch(ImplicitLocOpBuilder &builder, Globals &globals) {
  auto control = [&](StringRef label) { return read(builder, globals.control(label)); };
  Expr count = control("rows"), cursor = control("cursor"), epoch = control("epoch");
  Expr zero = count.scalar(0), left = map(MapKind::Max, {count - cursor, zero});
  Expr size = map(MapKind::Min, {control("batch"), left});

  Expr ends = cursor + size >= count;
  write(globals.control("cursor"), select(ends, zero, cursor + size));
  write(globals.control("epoch"), epoch + convert(ends, epoch.element()));

  Expr inOrder = cursor + iota(builder, kBatch);
  Expr shuffled = shuffle(inOrder, count, hashBits(control("seed") ^ kShuffleStream, epoch));
  return {size, select(control("shuffle") != 0, shuffled, inOrder)};
}

int64_t tunedBatchOf(ModuleOp module) {
  constexpr int64_t kDefaultBatch = 4096;
  IntegerAttr tuned = attr::Batch::of(module);
  return tuned ? tuned.getInt() : kDefaultBatch;
}

} // namespace nnc
