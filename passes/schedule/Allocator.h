// Packs things that live for a while into one range of memory.
#pragma once

#include "dialects/Support.h"

namespace nnc {

class Allocator {
public:
  /// The first and last time at which something is in use.
  struct Life {
    int64_t first, last;
  };

  /// The lowest offset that is free for all of `life`.
  int64_t findRoom(int64_t size, int64_t alignment, Life life) const {
    int64_t offset = 0;
    for (const Range &range : taken) {
      if (offset + size <= range.begin)
        break;
      if (range.life.first <= life.last && life.first <= range.life.last)
        offset = std::max(offset, roundUp(range.end, alignment));
    }
    return offset;
  }

  int64_t allocate(int64_t size, int64_t alignment, Life life) {
    int64_t offset = findRoom(size, alignment, life);
    auto *next =
        llvm::partition_point(taken, [&](const Range &range) { return range.begin < offset; });
    taken.insert(next, {offset, offset + size, life});
    peak = std::max(peak, offset + size);
    return offset;
  }

  int64_t size() const { return peak; }

private:
  struct Range {
    int64_t begin, end;
    Life life;
  };

  /// By offset.
  SmallVector<Range> taken;
  int64_t peak = 0;
};

} // namespace nnc
