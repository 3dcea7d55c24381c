#include "passes/fusion/Candidates.h"

#include "passes/fusion/Index.h"
#include "passes/fusion/Partials.h"
#include "passes/graph/Slicing.h"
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
  Chooser(const Region &region, const Setting &setting, int64_t maxWidth)
      : region(region), device(setting.device), rows(region.rows.at(setting.batch)),
        maxWidth(maxWidth), threads(region.sizes.threads),
        isBulk(isBulkProduct(region, setting) && threads > kProductThreads) {
    for (Operation *op : region.products) {
      RankedTensorType right = nn::typeOf(op->getOperand(1));
      tile::LayoutKind kind = matrixUnitFor(device, right.getElementType(), op->hasAttr("tf32"));
      unit = std::max(unit, kind);
      isWide |= device.wideProducts && bytesOf(right.getElementType()) == 2;
      if (!isa<nn::ProductOp>(op))
        continue;
      matrixBytes += right.getNumElements() * bytesOf(right.getElementType());
      deepest = std::max(deepest, region.rows.widthOf(op->getOperand(0)));
    }
    if (unit != tile::LayoutKind::Threads && device.units > 1)
      slots = device.asyncCopies ? 3 : 2;
  }

  SmallVector<Sizes> candidates() const;

private:
  Sizes base() const;
  int64_t leastRows() const { return unit == tile::LayoutKind::Threads ? 2 : kLeastProductRows; }
  /// The elements of a tile of maps: enough to pay for its loop and to keep loads in flight.
  int64_t mapElements() const { return device.isCpu() ? 4096 : 8 * threads; }
  int64_t widest() const;
  Sizes forMaps() const;
  Sizes forLayers() const;
  Sizes forPatchedProduct() const;
  Sizes forBulkProduct() const;
  Sizes forContraction() const;
  bool shrink(Sizes &sizes) const;

  const Region &region;
  const Device &device;
  int64_t rows, maxWidth, threads;
  bool isBulk;
  tile::LayoutKind unit = tile::LayoutKind::Threads;
  bool isWide = false;
  int64_t matrixBytes = 0, deepest = 0;
  /// The most chunks of an operand that are worth holding in shared memory.
  int64_t slots = 0;
};

Sizes Chooser::base() const {
  return {.threads = threads,
          .chunk = maxWidth,
          .maxParts = region.rows == Rows{} ? 1 : kUnbounded - 1};
}

int64_t Chooser::widest() const {
  int64_t widest = 1;
  for (Operation *op : region.steps)
    for (Value value : llvm::concat<Value>(
             op->getOperands().take_front(isa<nn::ScatterOp>(op) ? 2 : 1), op->getResults()))
      if (region.rows.axesIn(shapeOf(value)))
        widest = std::max(widest, region.rows.widthOf(value));
  return std::min(widest, maxWidth);
}

Sizes Chooser::forMaps() const {
  Sizes sizes = base();
  int64_t width = widest();
  if (region.kind == Region::Patches) {
    width = rows == 1 ? mapElements() / 2 : maxWidth;
    // The more partial sums an element has, the more threads share it.
    for (const Region *source : region.sources)
      if (!device.isCpu())
        width = std::min(width, powerBelow(threads * kPartialsPerThread / source->sizes.maxParts));
    // A small tensor leaves multiprocessors idle, which can share the reading of its parts.
    if (rows == 1 && !region.sources.empty() && !device.isCpu())
      width = std::min(width,
                       std::max(powerAbove(ceilDiv(16 * region.width, device.units)), threads / 2));
    width = sizes.tileCols = std::min(std::max<int64_t>(width, 16), region.width);
  }
  int64_t share = std::max(powerAbove(ceilDiv(rows, device.units)), powerBelow(threads / width));
  sizes.tileRows = std::min({powerBelow(mapElements() / width), share, powerAbove(rows) * 16});
  if (device.isCpu())
    sizes.tileRows = std::min<int64_t>(powerBelow(mapElements() / width), 256);
  // The rows of such a tile become a line of the cache.
  constexpr int64_t kLineElements = 16;
  if (device.isCpu() && rows > 1 && llvm::any_of(region.steps, isTransposingRepack))
    sizes.tileRows = kLineElements;
  return sizes;
}

Sizes Chooser::forLayers() const {
  Sizes sizes = base();
  int64_t most = 64, least = kLeastProductRows;
  if (unit == tile::LayoutKind::Fragments) {
    // From 16 rows a warp, values pass from layer to layer in registers, but then each warp reads
    // every matrix whole.
    constexpr int64_t kSmallMatricesBytes = 128 << 10;
    int64_t forAllWarps = kFragmentBlock * threads / device.subgroupSize;
    // A second row of blocks shares the loads of a matrix, which a wide product does not make.
    most = isWide ? forAllWarps : 2 * forAllWarps;
    if (matrixBytes <= kSmallMatricesBytes || (isWide && 4 * rows >= forAllWarps * device.units))
      least = forAllWarps;
    // With most multiprocessors idle, the time is that of one warp's instructions.
    if (!region.groupRows && 16 * ceilDiv(rows, least) <= device.units)
      least = std::max(least / 2, kLeastProductRows);
  }
  if (device.isCpu()) {
    least = std::clamp(powerAbove(rows), kLeastProductRows / 2, 2 * kLeastProductRows);
    most = widest() > 128 ? least : most;
  }
  // A lone workgroup meets no larger batch than the tuned one.
  if (!device.isCpu() && device.units == 1)
    least = std::clamp(powerAbove(rows), leastRows(), most);
  sizes.tileRows = std::clamp(powerBelow(rows / device.units), least, most);
  // A matrix that is read in chunks cannot share its resident copy with the backward pass.
  sizes.chunk = sizes.tileRows <= kLeastProductRows && deepest <= maxWidth &&
                        unit == tile::LayoutKind::Fragments
                    ? maxWidth
                    : 128;
  if (deepest > sizes.chunk)
    sizes.slots = slots;
  else if (region.groupRows > longestHeldRow(device) && unit != tile::LayoutKind::Threads)
    sizes.slots = 2;
  else if (matrixBytes != 0 && unit == tile::LayoutKind::Fragments)
    sizes.slots = std::min<int64_t>(slots, 2);
  sizes.resident = unit != tile::LayoutKind::Threads && matrixBytes != 0;
  sizes.prefetch = device.prefetch && ceilDiv(rows, sizes.tileRows) > 2 * device.units;
  return sizes;
}

// The largest tile that still leaves work for every multiprocessor. Its width divides the padded
// width of the packed matrix.
Sizes Chooser::forPatchedProduct() const {
  Sizes sizes = base();
  sizes.slots = region.groupRows ? 0 : slots;
  int64_t side = sizes.slots ? 128 : 64;
  sizes.tileRows = std::clamp<int64_t>(powerAbove(rows), kLeastProductRows, side);
  sizes.tileCols = region.width <= 48 ? 16 : roundUp(region.width, 64) % side == 0 ? side : 64;
  auto tiles = [&] {
    return ceilDiv(rows, sizes.tileRows) * ceilDiv(region.width, sizes.tileCols);
  };
  while (tiles() < device.units) {
    if (sizes.tileRows > kLeastProductRows && sizes.tileRows >= sizes.tileCols)
      sizes.tileRows /= 2;
    else if (sizes.tileCols > 32)
      sizes.tileCols /= 2;
    else
      break;
  }
  sizes.chunk = device.isCpu() ? 256 : std::max<int64_t>(4096 / sizes.tileRows, 64);
  return sizes;
}

Sizes Chooser::forBulkProduct() const {
  constexpr int64_t kDepth = 64;
  Sizes sizes = base();
  sizes.slots = slots;
  sizes.tileCols = kBulkCols;
  if (region.kind == Region::Contraction)
    std::tie(sizes.tileLeft, sizes.tileRows) = std::pair(kBulkRows, kDepth);
  else
    std::tie(sizes.tileRows, sizes.chunk) = std::pair(kBulkRows, kDepth);
  return sizes;
}

Sizes Chooser::forContraction() const {
  Sizes sizes = base();
  int64_t left = region.rows.widthOf(region.steps.front()->getOperand(0));
  // Each tile loads or computes its operands again. A CPU's second cache holds larger ones.
  int64_t side = device.isCpu() ? 128 : 64;
  sizes.tileRows = std::clamp(powerAbove(rows), kLeastProductRows, side);
  auto units = int64_t(std::ceil(double(device.units) * region.share));
  auto tiles = [&] { return ceilDiv(left, side) * ceilDiv(region.width, side); };
  if (!device.isCpu() && tiles() * ceilDiv(rows, kTilesPerPart * sizes.tileRows) < units / 4)
    side /= 2;
  sizes.tileLeft = std::min(side, left);
  sizes.tileCols = std::min(side, region.width);
  sizes.slots = slots;
  // Twice the side halves the reads of the other operand.
  for (auto [size, whole] : {std::pair(&sizes.tileCols, region.width), {&sizes.tileLeft, left}}) {
    int64_t items = ceilDiv(left, sizes.tileLeft) * ceilDiv(region.width, sizes.tileCols) *
                    ceilDiv(rows, 2 * kTilesPerPart * sizes.tileRows);
    if (slots && whole % (2 * *size) == 0 && items >= 2 * units)
      *size *= 2;
  }
  return sizes;
}

bool Chooser::shrink(Sizes &sizes) const {
  // A group's matrix passes through shared memory, a chunk at a time.
  if (region.groupRows && sizes.chunk > std::max<int64_t>(sizes.tileRows, 32))
    sizes.chunk /= 2;
  else if (region.kind != Region::WholeRows && sizes.slots > 2)
    --sizes.slots;
  else if (region.kind == Region::Patches && sizes.slots && sizes.chunk > 32)
    sizes.chunk /= 2;
  else if (sizes.tileRows > (region.multiplies() ? leastRows() : 1))
    sizes.tileRows /= 2;
  else if (!region.multiplies() && sizes.tileCols > 16)
    sizes.tileCols = powerBelow(sizes.tileCols - 1);
  else if (sizes.chunk > 16)
    sizes.chunk /= 2;
  else if (sizes.slots)
    sizes.slots = 0;
  else
    return false;
  return true;
}

SmallVector<Sizes> Chooser::candidates() const {
  if (region.kind == Region::Bands)
    return {{.threads = threads,
             .tileRows = powerBelow(mapElements() / 2 / region.sizes.tileCols),
             .tileCols = region.sizes.tileCols,
             .maxParts = std::max<int64_t>(device.units / region.columnTiles(), 1)}};
  if (region.kind == Region::Slices) {
    Slicing slicing = Slicing::of(cast<nn::ScatterOp>(region.steps.front()));
    return {{.threads = threads,
             .tileRows = powerBelow(mapElements() / 2 / slicing.columns),
             .maxParts = slicing.parts}};
  }
  Sizes sizes = !region.multiplies()               ? forMaps()
                : isBulk                           ? forBulkProduct()
                : region.kind == Region::WholeRows ? forLayers()
                : region.kind == Region::Patches   ? forPatchedProduct()
                                                   : forContraction();
  if (region.groupRows) {
    sizes.tileRows =
        std::min(sizes.tileRows, std::max(powerAbove(region.groupRows), kLeastProductRows));
    sizes.prefetch = false;
  }
  int64_t firstRows = sizes.tileRows;
  SmallVector<Sizes> candidates;
  do {
    Sizes each = sizes;
    do {
      candidates.push_back(each);
      if (region.kind == Region::WholeRows && each.slots > 2)
        candidates.emplace_back(each).slots = 2;
    } while (std::exchange(each.resident, false));
    if (region.kind == Region::WholeRows && each.slots)
      candidates.emplace_back(each).slots = 0;
  } while (shrink(sizes));
  // From device memory, fragments of a transposed matrix come two bytes at a time.
  if (unit == tile::LayoutKind::Fragments)
    std::ranges::stable_partition(candidates, [&](const Sizes &candidate) {
      return candidate.resident && 2 * candidate.tileRows >= firstRows;
    });
  return candidates;
}

} // namespace

bool isBulkProduct(const Region &region, const Setting &setting) {
  constexpr int64_t kLeastDepth = 1024;
  if (!setting.device.wideProducts || region.products.size() != 1 || region.groupRows ||
      (region.kind != Region::Patches && region.kind != Region::Contraction))
    return false;
  Value left = region.products.front()->getOperand(0);
  int64_t height = region.rows.at(setting.batch), depth = region.rows.widthOf(left);
  if (region.kind == Region::Contraction)
    std::swap(height, depth);
  return bytesOf(nn::typeOf(left).getElementType()) == 2 && depth >= kLeastDepth &&
         region.width % kBulkCols == 0 &&
         (height / kBulkRows) * (region.width / kBulkCols) >= setting.device.units;
}

SmallVector<Sizes> candidatesFor(const Region &region, const Setting &setting, int64_t maxWidth) {
  return Chooser(region, setting, maxWidth).candidates();
}

int64_t partsFor(const Region &region, const Setting &setting) {
  int64_t tiles = region.rowTiles(setting.batch);
  // A fused region may also meet a batch larger than the tuned one.
  constexpr int64_t kLeastParts = 16;
  if (region.kind == Region::Contraction)
    tiles = ceilDiv(tiles, kTilesPerPart);
  else if (region.rows.batched)
    tiles = std::max(tiles, kLeastParts);
  for (Operation *op : llvm::make_filter_range(region.steps, isAccumulation)) {
    int64_t bytes = 4 * Scratch::partStride(op->getResult(0));
    tiles = std::min(tiles, std::max<int64_t>(setting.device.bufferBytes / bytes, 1));
  }
  auto running = int64_t(double(setting.device.units * region.sizes.perUnit) * region.share);
  // A CPU's tiles are few, and it may have more cores than its description.
  if (setting.device.isCpu() && region.kind == Region::Contraction)
    running = 2 * setting.device.units;
  return std::clamp<int64_t>(running / region.columnTiles(), 1, tiles);
}

} // namespace nnc::fusion
