// This must give what the kernels of passes/graph/Batches.cpp do. test/training/streaming.py
// compares the two.
#include "tools/nnc-run/training/Order.h"

#include <numeric>
#include <span>

namespace nnc::runtime {
namespace {

constexpr int kShuffleRounds = 10;
constexpr uint32_t kShuffleStream = 0x73687566;

uint32_t avalanche(uint32_t x) {
  x = (x ^ (x >> 16)) * 0x85ebca6b;
  x = (x ^ (x >> 13)) * 0xc2b2ae35;
  return x ^ (x >> 16);
}

/// Swap-or-not: each round pairs x with pivot - x, and swaps the pair on a coin that both toss.
void shuffle(std::span<uint32_t> places, uint32_t count, uint32_t key) {
  auto nextKey = [&] {
    key = key * 1664525 + 1013904223;
    return key ^ (key >> 16);
  };
  for (int round = 0; round < kShuffleRounds; ++round) {
    uint32_t offset = nextKey(), multiplier = nextKey(), pivot = offset % count;
    for (uint32_t &x : places) {
      uint32_t partner = pivot - x + (pivot < x ? count : 0);
      x = (std::max(x, partner) * multiplier + offset) >> 31 ? partner : x;
    }
  }
}

} // namespace

uint32_t hashBits(uint32_t key, uint32_t counter) {
  uint32_t inner = avalanche(key + 0x9e3779b9), outer = avalanche(inner + 0x9e3779b9);
  return avalanche(avalanche(counter + inner) ^ outer);
}

std::vector<uint32_t> rowsInOrder(const Plan &plan, uint32_t epoch, uint32_t first,
                                  uint32_t count) {
  std::vector<uint32_t> rows(count);
  std::iota(rows.begin(), rows.end(), first);
  if (plan.shuffle)
    shuffle(rows, plan.rows, hashBits(plan.seed ^ kShuffleStream, epoch));
  return rows;
}

} // namespace nnc::runtime
