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

  /// The lowest offset that is free for all of `life`. Lives must come in the order of their
  /// starts.
  int64_t allocate(int64_t size, int64_t alignment, Life life) {
    llvm::erase_if(taken, [&](const Range &range) { return range.last < life.first; });
    int64_t offset = 0;
    auto *next = taken.begin();
    for (; next != taken.end() && offset + size > next->begin; ++next)
      offset = roundUp(next->end, alignment);
    taken.insert(next, {offset, offset + size, life.last});
    peak = std::max(peak, offset + size);
    return offset;
  }

  int64_t size() const { return peak; }

private:
  struct Range {
    int64_t begin, end, last;
  };

  /// By offset.
  SmallVector<Range> taken;
  int64_t peak = 0;
};

} // namespace nnc
