#include "passes/memory/Limits.h"

namespace nnc::fusion {
namespace {

constexpr int64_t kMostCounted = int64_t{1} << 30;

/// The most rows of a sample, or columns of a row, that `root` runs through.
int64_t longestCountOf(Operation *root, const Group &group) {
  int64_t longest = std::max(group.rows.count, group.width);
  for (Value operand : root->getOperands())
    if (group.rows.axesIn(shapeOf(operand)))
      longest = std::max(longest, group.rows.widthOf(operand));
  return longest;
}

int64_t addressableRows(thread::BufferOp buffer) {
  auto bytes = int64_t(buffer.getBytes()), perRow = int64_t(buffer.getBytesPerRow());
  return perRow == 0 ? INT32_MAX : (kMostBufferBytes - bytes) / perRow;
}

} // namespace

FailureOr<int64_t> countableBatch(const Plan &plan) {
  int64_t batch = plan.groups().empty() ? INT32_MAX : kMostCounted;
  for (const Group *group : plan.groups()) {
    for (Operation *root : group->roots)
      if (int64_t count = longestCountOf(root, *group); count > kMostCounted)
        return emitError(root->getLoc()) << "this, or its gradient, runs through " << count
                                         << " terms in one loop, and the limit is " << kMostCounted
                                         << "; split it into smaller steps";
    if (group->rows.batched)
      batch = std::min(batch, kMostCounted / group->rows.count);
  }
  return batch;
}

int64_t addressableBatch(thread::ProgramOp program, const SymbolTable &symbols) {
  int64_t batch = INT32_MAX;
  for (auto launch : program.getOps<thread::LaunchOp>())
    for (StringRef buffer : launch.getBuffers().getAsValueRange<FlatSymbolRefAttr>())
      batch = std::min(batch, addressableRows(symbols.lookup<thread::BufferOp>(buffer)));
  return batch;
}

} // namespace nnc::fusion
