#include "passes/memory/Overlap.h"

#include "passes/memory/Buffers.h"

#include <random>

namespace nnc::fusion {
namespace {

/// By `keyOf`, and otherwise from the largest down.
SmallVector<Placed *> sorted(MutableArrayRef<Placed> values,
                             function_ref<int64_t(Allocator::Life)> keyOf) {
  SmallVector<Placed *> order(llvm::make_pointer_range(values));
  std::ranges::stable_sort(
      order, {}, [&](Placed *value) { return std::pair(keyOf(value->life), -value->bytes); });
  return order;
}

void placeFirstFit(ArrayRef<Placed *> order) {
  Allocator allocator;
  for (Placed *value : order)
    value->offset = allocator.allocate(value->bytes, value->alignment, value->life);
}

/// Fills the buffer from its end, and gives for each launch how much of that end is in use.
SmallVector<int64_t> placeFromEnd(MutableArrayRef<Placed> values) {
  // Both ends of a value are then aligned.
  for (Placed &value : values)
    value.bytes = roundUp(value.bytes, value.alignment);
  placeFirstFit(sorted(values, [](Allocator::Life life) { return life.first; }));
  int64_t end = roundUp(endOf(values), alignmentFor(endOf(values)));
  SmallVector<int64_t> used;
  for (Placed &value : values) {
    used.resize(std::max<size_t>(used.size(), value.life.last + 1));
    for (int64_t launch : llvm::seq_inclusive(value.life.first, value.life.last))
      used[launch] = std::max(used[launch], value.offset + value.bytes);
    value.offset = end - value.offset - value.bytes;
  }
  return used;
}

} // namespace

int64_t endOf(ArrayRef<Placed> values) {
  int64_t end = 0;
  for (const Placed &value : values)
    end = std::max(end, value.offset + value.bytes);
  return end;
}

// The rows start as a stack, which empties from its end. Each further round gives the value that
// reaches furthest some earlier turn, which closes most gaps.
std::optional<int64_t> arrangeForOverlap(SmallVector<Placed> &rows, SmallVector<Placed> &fixed,
                                         int64_t batch, int64_t longestRow) {
  constexpr int64_t kMostRounds = 256, kMostPairs = 1 << 24;
  SmallVector<int64_t> used = placeFromEnd(fixed);
  DenseMap<const Placed *, int64_t> behind;
  for (const Placed &value : rows)
    for (int64_t launch = value.life.first; launch <= value.life.last && launch < std::ssize(used);
         ++launch)
      behind[&value] = std::max(behind[&value], used[launch]);
  auto reachOf = [&](const Placed *value) {
    int64_t end = value->offset + value->bytes;
    return end > longestRow ? INT64_MAX : end * batch + behind.lookup(value);
  };

  SmallVector<Placed *> order = sorted(rows, [](Allocator::Life life) { return -life.last; }), best;
  int64_t least = INT64_MAX;
  // NOLINTNEXTLINE(bugprone-random-generator-seed): the same model must get the same bundle.
  std::minstd_rand random;
  for (int64_t left =
           std::clamp<int64_t>(kMostPairs / std::ssize(rows) / std::ssize(rows), 1, kMostRounds);
       left > 0; --left) {
    placeFirstFit(order);
    auto *furthest = std::ranges::max_element(order, {}, reachOf);
    if (reachOf(*furthest) < least)
      std::tie(least, best) = std::pair(reachOf(*furthest), order);
    std::rotate(order.begin() + random() % (furthest - order.begin() + 1), furthest, furthest + 1);
  }
  if (best.empty())
    return std::nullopt;
  placeFirstFit(best);
  return std::max<int64_t>(least - *llvm::max_element(used), 0);
}

} // namespace nnc::fusion
