#include "passes/partition/Bands.h"

#include "passes/plan/GroupLimits.h"
#include "passes/prepare/Slicing.h"
#include "passes/tiling/Threads.h"

#include "llvm/ADT/MapVector.h"

namespace nnc::fusion {
namespace {

/// A longer row uses most of each 32-byte sector that it fetches, and so gains little.
constexpr int64_t kShortRowBytes = 16;
/// So many cache misses take a multiprocessor as long as two launches.
constexpr int64_t kLeastReads = 32 << 10;

/// Whether `value` is made of inputs by maps, views and gathers alone.
bool needsNoRoot(Value value) {
  bool free = true;
  walkOperands(value, [&](Value part) { return free &= !isSum(part.getDefiningOp()); });
  return free;
}

/// The last map in the chain that starts at `gathers`; null if anything else reads an earlier one.
Operation *soleResultOf(nn::EntryOp entry, ArrayRef<nn::GatherOp> gathers) {
  SetVector<Operation *> chain(gathers.begin(), gathers.end());
  for (Operation &op : *entry.getBody())
    if (keepsOrder(&op) &&
        llvm::any_of(op.getOperands(),
                     [&](Value v) { return chain.contains(v.getDefiningOp()); }) &&
        needsNoRoot(op.getResult(0)))
      chain.insert(&op);
  auto staysInside = [&](Operation *op) {
    return llvm::all_of(op->getUsers(), [&](Operation *user) { return chain.contains(user); });
  };
  return llvm::all_of(chain.getArrayRef().drop_back(), staysInside) ? chain.back() : nullptr;
}

std::optional<Strips> stripsFor(ArrayRef<nn::GatherOp> gathers, const Setting &setting) {
  const Device &device = setting.device;
  auto indices =
      llvm::map_to_vector(gathers, [](nn::GatherOp op) -> Value { return op.getIndices(); });
  RankedTensorType table = nn::typeOf(gathers.front()->getOperand(0));
  int64_t columns = staticSize(table.getShape().drop_front());
  int64_t rowBytes = columns * bytesOf(table.getElementType());
  int64_t reads = std::ssize(gathers) * Rows::of(shapeOf(indices.front())).at(setting.batch);
  // The cache is the memory that is not asked for as shared, and a little more.
  int64_t cacheBytes = device.sharedBytesPerMultiprocessor * 3 / 2;
  if (rowBytes > kShortRowBytes || reads < kLeastReads * device.multiprocessors ||
      table.getDimSize(0) * rowBytes < 2 * cacheBytes || !llvm::all_of(indices, needsNoRoot))
    return std::nullopt;

  SmallVector<int64_t> firstRows = findBands(indices, table.getDimSize(0));
  for (auto [first, end] : llvm::zip(firstRows, ArrayRef(firstRows).drop_front()))
    if ((end - first) * rowBytes > cacheBytes)
      return std::nullopt;
  return Strips{(std::ssize(firstRows) - 1) * columns, columns};
}

} // namespace

void cutAfterBandedGathers(Partition &partition) {
  nn::EntryOp entry = partition.entry;
  const Setting &setting = partition.setting;
  // In a fused backward pass, a sum for each band takes many registers.
  for (nn::SumBinsOp sum : entry.getOps<nn::SumBinsOp>())
    walkOperands(sum.getMost(), [&](Value value) {
      bool isOverRows = isAccumulation(value.getDefiningOp());
      if (isOverRows && sum.getFirstRows().size() > 2)
        partition.cuts.setApart(value.getDefiningOp(), Reason::Scatter);
      return !isOverRows;
    });
  // The gradient of a gather needs its indices too, which the fused group computes once for both.
  if (setting.device.threads < kTableThreads || !entry.getOps<nn::ScatterOp>().empty())
    return;
  llvm::MapVector<std::pair<Value, Type>, SmallVector<nn::GatherOp>> byTable;
  for (nn::GatherOp op : entry.getOps<nn::GatherOp>())
    if (op.getGroups() == 0 && !hasBatch(shapeOf(op.getTable())) &&
        hasBatch(shapeOf(op.getIndices()).take_front(1)) && needsNoRoot(op.getTable()))
      byTable[{op.getTable(), op.getType()}].push_back(op);

  for (ArrayRef<nn::GatherOp> gathers : llvm::make_second_range(byTable)) {
    std::optional<Strips> strips = stripsFor(gathers, setting);
    Operation *result = strips ? soleResultOf(entry, gathers) : nullptr;
    if (!result || !hasBatch(shapeOf(result->getResult(0)).take_front(1)))
      continue;
    Rows rows{staticSize(shapeOf(result->getResult(0))) / strips->width, true};
    if (!rows.axesIn(shapeOf(result->getResult(0))))
      continue;
    partition.cuts.storeInBands(result, *strips);
    // Every band would shuffle the rows again. Once a launch does that, it serves all inputs.
    for (nn::ReadRowsOp read : entry.getOps<nn::ReadRowsOp>())
      if (staticSize(shapeOf(read)) <= widestRow(setting.device))
        partition.cuts.store(read, Reason::BandedGathers);
  }
}

} // namespace nnc::fusion
