// A row's index in a shuffled data set takes a long chain of arithmetic, on keys that would hold
// registers throughout a loop over tiles. So a long loop runs in rounds. Each round begins by
// computing the indices for all its tiles, one to a thread, and keeps them in shared memory.
#pragma once

#include "passes/emit/Evaluator.h"

namespace nnc::fusion {

class RowTable {
public:
  RowTable(KernelContext &kernel, Evaluator &evaluator, const Group &group);

  /// The tiles in a round.
  int64_t length() const { return kernel.device.sharedBytes < (64 << 10) ? 8 : 16; }
  /// Whether the group has no use for rounds.
  bool empty() const { return tables.empty(); }
  /// For the tiles `first`, `first + step` and so on, of `rowCount` rows in all.
  void fill(Value first, Value step, Value rowCount);
  /// Tells the evaluator that `rows` are those of the round's tile `number`.
  void lookUp(const Index &rows, Value number);

private:
  KernelContext &kernel;
  Evaluator &evaluator;
  int64_t tileRows;
  /// For each tensor of indices, a tile with a column for each tile of the round.
  SmallVector<std::pair<Value, Value>> tables;
};

} // namespace nnc::fusion
