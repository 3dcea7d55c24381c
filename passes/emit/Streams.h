// Streamed reductions. A long row of recomputed values, such as attention's scores, is never held:
// a loop computes a chunk at a time, and folds that into the result.
#pragma once

#include "passes/emit/Evaluator.h"

namespace nnc::fusion {

struct Stream {
  int64_t length;
  /// The terms before `from` and from `to` on would change nothing. Null where none is known to.
  Value from, to;
  Value initial;
  std::function<Value(const Columns &terms, Value folded)> fold;

  /// Sets `from` or `to`, where `terms` is `neutral` on one side of the diagonal that the tile's
  /// rows make with `axis`. `indices` are the tile's, along the other axes.
  void skipTriangle(KernelContext &kernel, const Tiling &tiling, Value terms, int64_t axis,
                    const Indices &indices, double neutral);
  bool runsLike(const Stream &other) const {
    return length == other.length && from == other.from && to == other.to;
  }
};

/// Lets sums of exp(x - peak) share the stream of the maximum that is their peak. They use the
/// largest term so far, and are scaled down whenever that grows.
class OnlineSoftmax {
public:
  OnlineSoftmax(TileBuilder &b, Evaluator &evaluator) : b(b), evaluator(evaluator) {}

  bool admits(Value other) const { return peak ? peak == other : evaluator.holds(other); }
  /// The maximum is stream 0.
  void follow(Value newPeak, size_t stream) {
    peak = newPeak;
    followers.push_back(stream);
  }
  void rewrite(MutableArrayRef<Stream> streams);
  void finish(Value maximum, MutableArrayRef<Value> results);

private:
  Value finitePeakOf(Value largest);

  TileBuilder &b;
  Evaluator &evaluator;
  Value peak, factor;
  SmallVector<size_t> followers;
};

/// Emits one loop for streams with the same bounds, in which they share what they compute.
SmallVector<Value> runStreams(KernelContext &kernel, ArrayRef<Stream> streams,
                              const Tiling &tiling);

} // namespace nnc::fusion
