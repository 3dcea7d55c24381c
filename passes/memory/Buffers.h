// The buffers of a module. An *arena* is a buffer that holds many tensors. It grows only to the
// size that every device of the variant allows. Many devices allow more, so a single tensor or a
// large batch may go beyond, and the host checks that.
#pragma once

#include "passes/plan/Scratch.h"

#include <deque>

namespace nnc::fusion {

/// The most bytes that tensors fill in an arena, where devices promise buffers of `promised` bytes.
int64_t arenaLimit(ModuleOp module, int64_t promised);

/// Gives a host's tensor a buffer of its own, and any other global a place in an arena.
void placeGlobals(ModuleOp module, int64_t promised);

/// Drops the buffers that are empty. Fails, with an error, if an index cannot address one.
LogicalResult checkBuffers(ModuleOp module);

/// Buffers that are still growing, and are not yet ops.
class NewBuffers {
public:
  struct Buffer {
    StringAttr symbol;
    std::string label;
    Location loc;
    int64_t bytes = 0, bytesPerRow = 0;
    /// Of its rows.
    int64_t size = nn::kBatch;
    /// The arguments of `overlapping`, with the latest start. The batch is 0 for any other buffer.
    int64_t start = 0, batch = 0;
  };

  explicit NewBuffers(ModuleOp module);

  Buffer &add(Location loc, StringRef label);
  /// An arena by its name, its number and the size of its rows; made, empty, if there is none.
  Buffer &arena(StringRef name, size_t number, int64_t size = nn::kBatch);
  /// The arena that may begin inside the first one of rows: at `batch`, from `start` bytes on.
  Buffer &overlapping(int64_t start, int64_t batch);
  const std::deque<Buffer> &all() const { return buffers; }
  /// Adds them to the module, behind its globals and buffers.
  void create();

private:
  thread::OverlapAttr overlapOf(const Buffer &buffer) const;

  ModuleOp module;
  size_t existing;
  std::deque<Buffer> buffers;
  llvm::StringMap<Buffer *> arenas;
  SetVector<int64_t> runTimeSizes;
};

/// Tensors of a cache line or more start at one.
inline int64_t alignmentFor(int64_t bytes) {
  constexpr int64_t kCacheLine = 128;
  return bytes >= kCacheLine ? kCacheLine : kAlignment;
}

} // namespace nnc::fusion
