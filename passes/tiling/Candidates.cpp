#include "passes/tiling/Candidates.h"

#include "passes/analysis/Index.h"
#include "passes/emit/Partials.h"
#include "passes/prepare/Slicing.h"
#include "passes/schedule/MatrixUnit.h"

#include <bit>

namespace nnc::fusion {
namespace {

int64_t powerAbove(int64_t value) { return int64_t(std::bit_ceil(uint64_t(value))); }
int64_t powerBelow(int64_t value) {
  return int64_t(std::bit_floor(uint64_t(std::max<int64_t>(value, 1))));
}

/// Each part of a contraction costs a copy of its result, so it should sum a few tiles.
constexpr int64_t kTilesPerPart = 4;
constexpr int64_t kBulkRows = 128, kBulkCols = 256;

class Chooser {
public:
  Chooser(const Group &group, const Setting &setting, int64_t maxWidth)
      : group(group), device(setting.device), rows(group.rows.at(setting.batch)),
        maxWidth(maxWidth), threads(group.tiling.threads),
        isBulk(isBulkMatmul(group, setting) && threads > kMatmulThreads) {
    for (Operation *op : group.matmuls) {
      RankedTensorType right = nn::typeOf(op->getOperand(1));
      tile::LayoutKind kind = matrixUnitFor(device, right.getElementType(), op->hasAttr("tf32"));
      unit = std::max(unit, kind);
      isWide |= device.warpgroupUnitFor(right.getElementType()) != nullptr;
      if (!isa<nn::MatmulOp>(op))
        continue;
      matrixBytes += right.getNumElements() * bytesOf(right.getElementType());
      deepest = std::max(deepest, group.rows.widthOf(op->getOperand(0)));
    }
    if (unit != tile::LayoutKind::Threads && device.multiprocessors > 1)
      stages = device.asyncCopies ? 3 : 2;
  }

  SmallVector<Tiling> candidates() const;

private:
  Tiling base() const;
  int64_t leastRows() const { return unit == tile::LayoutKind::Threads ? 2 : kLeastMatmulRows; }
  /// The elements of a tile of maps: enough to pay for its loop and to keep loads in flight.
  int64_t mapElements() const { return device.scratchpad ? 8 * threads : 4096; }
  int64_t widest() const;
  Tiling forMaps() const;
  Tiling forLayers() const;
  Tiling forPatchedProduct() const;
  Tiling forBulkProduct() const;
  Tiling forContraction() const;
  bool shrink(Tiling &tiling) const;

  const Group &group;
  const Device &device;
  int64_t rows, maxWidth, threads;
  bool isBulk;
  tile::LayoutKind unit = tile::LayoutKind::Threads;
  bool isWide = false;
  int64_t matrixBytes = 0, deepest = 0;
  /// The most chunks of an operand that are worth holding in shared memory.
  int64_t stages = 0;
};

Tiling Chooser::base() const {
  return {.threads = threads,
          .chunk = maxWidth,
          .splits = group.rows == Rows{} ? 1 : kUnbounded - 1};
}

int64_t Chooser::widest() const {
  int64_t widest = 1;
  for (Operation *op : group.roots)
    for (Value value : llvm::concat<Value>(
             op->getOperands().take_front(isa<nn::ScatterOp>(op) ? 2 : 1), op->getResults()))
      if (group.rows.axesIn(shapeOf(value)))
        widest = std::max(widest, group.rows.widthOf(value));
  return std::min(widest, maxWidth);
}

Tiling Chooser::forMaps() const {
  Tiling tiling = base();
  int64_t width = widest();
  if (group.kind == Group::Blocks) {
    width = rows == 1 ? mapElements() / 2 : maxWidth;
    // The more partial sums an element has, the more threads share it.
    for (const Group *source : group.sources)
      if (!device.isSingleThreaded())
        width = std::min(width, powerBelow(threads * kPartialsPerThread / source->tiling.splits));
    // A small tensor leaves multiprocessors idle, which can share the reading of its parts.
    if (rows == 1 && !group.sources.empty() && !device.isSingleThreaded())
      width = std::min(width,
                       std::max(powerAbove(ceilDiv(16 * group.width, device.multiprocessors)), threads / 2));
    width = tiling.tileCols = std::min(std::max<int64_t>(width, 16), group.width);
  }
  int64_t share = std::max(powerAbove(ceilDiv(rows, device.multiprocessors)), powerBelow(threads / width));
  tiling.tileRows = std::min({powerBelow(mapElements() / width), share, powerAbove(rows) * 16});
  if (!device.scratchpad)
    tiling.tileRows = std::min<int64_t>(powerBelow(mapElements() / width), 256);
  // The rows of such a tile become a line of the cache.
  constexpr int64_t kLineElements = 16;
  if (!device.scratchpad && rows > 1 && llvm::any_of(group.roots, isTransposingRepack))
    tiling.tileRows = kLineElements;
  return tiling;
}

Tiling Chooser::forLayers() const {
  Tiling tiling = base();
  int64_t most = 64, least = kLeastMatmulRows;
  if (unit == tile::LayoutKind::Fragments) {
    // From 16 rows a warp, values pass from layer to layer in registers, but then each warp reads
    // every matrix whole.
    constexpr int64_t kSmallMatricesBytes = 128 << 10;
    int64_t forAllWarps = device.matrixBlock() * threads / device.subgroupSize;
    // A second row of blocks shares the loads of a matrix, which a wide matmul does not make.
    most = isWide ? forAllWarps : 2 * forAllWarps;
    if (matrixBytes <= kSmallMatricesBytes || (isWide && 4 * rows >= forAllWarps * device.multiprocessors))
      least = forAllWarps;
    // With most multiprocessors idle, the time is that of one warp's instructions.
    if (!group.rowsPerMatrix && 16 * ceilDiv(rows, least) <= device.multiprocessors)
      least = std::max(least / 2, kLeastMatmulRows);
  }
  if (device.vectorLanes != 0) {
    least = std::clamp(powerAbove(rows), kLeastMatmulRows / 2, 2 * kLeastMatmulRows);
    most = widest() > 128 ? least : most;
  }
  // A lone workgroup meets no larger batch than the tuned one.
  if (device.multiprocessors == 1)
    least = std::clamp(powerAbove(rows), leastRows(), most);
  tiling.tileRows = std::clamp(powerBelow(rows / device.multiprocessors), least, most);
  // A matrix that is read in chunks cannot share its resident copy with the backward pass.
  tiling.chunk = tiling.tileRows <= kLeastMatmulRows && deepest <= maxWidth &&
                        unit == tile::LayoutKind::Fragments
                    ? maxWidth
                    : 128;
  if (deepest > tiling.chunk)
    tiling.stages = stages;
  else if (group.rowsPerMatrix > longestHeldRow(device) && unit != tile::LayoutKind::Threads)
    tiling.stages = 2;
  else if (matrixBytes != 0 && unit == tile::LayoutKind::Fragments)
    tiling.stages = std::min<int64_t>(stages, 2);
  tiling.resident = unit != tile::LayoutKind::Threads && matrixBytes != 0;
  tiling.prefetch = device.prefetch && ceilDiv(rows, tiling.tileRows) > 2 * device.multiprocessors;
  return tiling;
}

// The largest tile that still leaves work for every multiprocessor. Its width divides the padded
// width of the packed matrix.
Tiling Chooser::forPatchedProduct() const {
  Tiling tiling = base();
  tiling.stages = group.rowsPerMatrix ? 0 : stages;
  int64_t side = tiling.stages ? 128 : 64;
  tiling.tileRows = std::clamp<int64_t>(powerAbove(rows), kLeastMatmulRows, side);
  tiling.tileCols = group.width <= 48 ? 16 : roundUp(group.width, 64) % side == 0 ? side : 64;
  auto tiles = [&] {
    return ceilDiv(rows, tiling.tileRows) * ceilDiv(group.width, tiling.tileCols);
  };
  while (tiles() < device.multiprocessors) {
    if (tiling.tileRows > kLeastMatmulRows && tiling.tileRows >= tiling.tileCols)
      tiling.tileRows /= 2;
    else if (tiling.tileCols > 32)
      tiling.tileCols /= 2;
    else
      break;
  }
  tiling.chunk = device.scratchpad ? std::max<int64_t>(4096 / tiling.tileRows, 64) : 256;
  return tiling;
}

Tiling Chooser::forBulkProduct() const {
  constexpr int64_t kDepth = 64;
  Tiling tiling = base();
  tiling.stages = stages;
  tiling.tileCols = kBulkCols;
  if (group.kind == Group::SplitK)
    std::tie(tiling.tileLhsCols, tiling.tileRows) = std::pair(kBulkRows, kDepth);
  else
    std::tie(tiling.tileRows, tiling.chunk) = std::pair(kBulkRows, kDepth);
  return tiling;
}

Tiling Chooser::forContraction() const {
  Tiling tiling = base();
  int64_t left = group.rows.widthOf(group.roots.front()->getOperand(0));
  // Each tile loads or computes its operands again. A CPU's second cache holds larger ones.
  int64_t side = device.scratchpad ? 64 : 128;
  tiling.tileRows = std::clamp(powerAbove(rows), kLeastMatmulRows, side);
  auto units = int64_t(std::ceil(double(device.multiprocessors) * group.share));
  auto tiles = [&] { return ceilDiv(left, side) * ceilDiv(group.width, side); };
  if (device.scratchpad && tiles() * ceilDiv(rows, kTilesPerPart * tiling.tileRows) < units / 4)
    side /= 2;
  tiling.tileLhsCols = std::min(side, left);
  tiling.tileCols = std::min(side, group.width);
  tiling.stages = stages;
  // Twice the side halves the reads of the other operand.
  for (auto [size, whole] : {std::pair(&tiling.tileCols, group.width), {&tiling.tileLhsCols, left}}) {
    int64_t items = ceilDiv(left, tiling.tileLhsCols) * ceilDiv(group.width, tiling.tileCols) *
                    ceilDiv(rows, 2 * kTilesPerPart * tiling.tileRows);
    if (stages && whole % (2 * *size) == 0 && items >= 2 * units)
      *size *= 2;
  }
  return tiling;
}

bool Chooser::shrink(Tiling &tiling) const {
  // A group's matrix passes through shared memory, a chunk at a time.
  if (group.rowsPerMatrix && tiling.chunk > std::max<int64_t>(tiling.tileRows, 32))
    tiling.chunk /= 2;
  else if (group.kind != Group::WholeRows && tiling.stages > 2)
    --tiling.stages;
  else if (group.kind == Group::Blocks && tiling.stages && tiling.chunk > 32)
    tiling.chunk /= 2;
  else if (tiling.tileRows > (group.multiplies() ? leastRows() : 1))
    tiling.tileRows /= 2;
  else if (!group.multiplies() && tiling.tileCols > 16)
    tiling.tileCols = powerBelow(tiling.tileCols - 1);
  else if (tiling.chunk > 16)
    tiling.chunk /= 2;
  else if (tiling.stages)
    tiling.stages = 0;
  else
    return false;
  return true;
}

SmallVector<Tiling> Chooser::candidates() const {
  if (group.kind == Group::Bands)
    return {{.threads = threads,
             .tileRows = powerBelow(mapElements() / 2 / group.tiling.tileCols),
             .tileCols = group.tiling.tileCols,
             .splits = std::max<int64_t>(device.multiprocessors / group.columnTiles(), 1)}};
  if (group.kind == Group::Slices) {
    Slicing slicing = Slicing::of(cast<nn::ScatterOp>(group.roots.front()));
    return {{.threads = threads,
             .tileRows = powerBelow(mapElements() / 2 / slicing.columns),
             .splits = slicing.splits}};
  }
  Tiling tiling = !group.multiplies()               ? forMaps()
                : isBulk                           ? forBulkProduct()
                : group.kind == Group::WholeRows ? forLayers()
                : group.kind == Group::Blocks   ? forPatchedProduct()
                                                   : forContraction();
  if (group.rowsPerMatrix) {
    tiling.tileRows =
        std::min(tiling.tileRows, std::max(powerAbove(group.rowsPerMatrix), kLeastMatmulRows));
    tiling.prefetch = false;
  }
  int64_t firstRows = tiling.tileRows;
  SmallVector<Tiling> candidates;
  do {
    Tiling each = tiling;
    do {
      candidates.push_back(each);
      if (group.kind == Group::WholeRows && each.stages > 2)
        candidates.emplace_back(each).stages = 2;
    } while (std::exchange(each.resident, false));
    if (group.kind == Group::WholeRows && each.stages)
      candidates.emplace_back(each).stages = 0;
  } while (shrink(tiling));
  // From device memory, fragments of a transposed matrix come two bytes at a time.
  if (unit == tile::LayoutKind::Fragments)
    std::ranges::stable_partition(candidates, [&](const Tiling &candidate) {
      return candidate.resident && 2 * candidate.tileRows >= firstRows;
    });
  return candidates;
}

} // namespace

bool isBulkMatmul(const Group &group, const Setting &setting) {
  constexpr int64_t kLeastDepth = 1024;
  if (group.matmuls.size() != 1 || group.rowsPerMatrix ||
      (group.kind != Group::Blocks && group.kind != Group::SplitK))
    return false;
  Value left = group.matmuls.front()->getOperand(0);
  int64_t height = group.rows.at(setting.batch), depth = group.rows.widthOf(left);
  if (group.kind == Group::SplitK)
    std::swap(height, depth);
  return setting.device.warpgroupUnitFor(nn::typeOf(left).getElementType()) && depth >= kLeastDepth &&
         group.width % kBulkCols == 0 &&
         (height / kBulkRows) * (group.width / kBulkCols) >= setting.device.multiprocessors;
}

SmallVector<Tiling> candidatesFor(const Group &group, const Setting &setting, int64_t maxWidth) {
  return Chooser(group, setting, maxWidth).candidates();
}

int64_t partsFor(const Group &group, const Setting &setting) {
  int64_t tiles = group.rowTiles(setting.batch);
  // A fused group may also meet a batch larger than the tuned one.
  constexpr int64_t kLeastParts = 16;
  if (group.kind == Group::SplitK)
    tiles = ceilDiv(tiles, kTilesPerPart);
  else if (group.rows.batched)
    tiles = std::max(tiles, kLeastParts);
  for (Operation *op : llvm::make_filter_range(group.roots, isAccumulation)) {
    int64_t bytes = 4 * Scratch::partStride(op->getResult(0));
    tiles = std::min(tiles, std::max<int64_t>(setting.device.bufferBytes / bytes, 1));
  }
  auto running = int64_t(double(setting.device.multiprocessors * group.tiling.occupancy) * group.share);
  // A CPU's tiles are few, and it may have more cores than its description.
  if (setting.device.isSingleThreaded() && group.kind == Group::SplitK)
    running = 2 * setting.device.multiprocessors;
  return std::clamp<int64_t>(running / group.columnTiles(), 1, tiles);
}

} // namespace nnc::fusion
