#include "passes/prepare/Slicing.h"

#include "passes/analysis/Intervals.h"
#include "passes/analysis/Rows.h"

namespace nnc {
namespace {

constexpr int64_t kMostColumns = 256, kMostRuns = 512, kMostWaves = 4;
/// A batch may be larger than the tuned one, so this many splits are allowed in any case.
constexpr int64_t kLeastSplits = 16;

// The cost of a thread's row of updates, of each of its indices, and of each limb that it adds.
constexpr double kRowCycles = 0.4, kIndexCycles = 0.12, kLimbCycles = 0.16;
/// To clear an element, to write it as a partial sum, and to read that.
constexpr double kElementCycles = 0.5;
/// To add to a sector of device memory, which holds four elements.
constexpr double kSectorCycles = 5.5;

/// Cuts each band into equal runs of at most `mostRows`; false if those are too many.
bool cutBands(Slicing &slicing, ArrayRef<int64_t> bands, int64_t mostRows) {
  for (int64_t band : llvm::seq(std::ssize(bands) - 1)) {
    int64_t rows = bands[band + 1] - bands[band], runs = ceilDiv(rows, mostRows);
    if (std::ssize(slicing.bands) + runs > kMostRuns)
      return false;
    for (int64_t run : llvm::seq(runs)) {
      slicing.firstRows.push_back(bands[band] + rows * run / runs);
      slicing.bands.push_back(band);
    }
  }
  slicing.firstRows.push_back(bands.back());
  return true;
}

/// The time for `rows` rows of updates in each band, with `terms` indices each.
double cyclesOf(const Slicing &slicing, int64_t rows, int64_t terms, const Device &device) {
  constexpr int64_t kColumnsPerThread = 4, kSectorElements = 8;
  double row = double(ceilDiv(slicing.columns, kColumnsPerThread)) *
                   (kRowCycles + double(terms) * kIndexCycles) +
               double(terms * slicing.columns * slicing.limbs) * kLimbCycles;
  int64_t share = ceilDiv(rows, slicing.splits);
  // Narrow slices of a wide table write a part of each sector.
  int64_t waste = ceilDiv(std::min(slicing.width, kSectorElements), slicing.columns);
  double partial = double(slicing.mostElements() * waste * ceilDiv(share, kRowsPerScale));
  return double(ceilDiv(slicing.slices() * slicing.splits, device.multiprocessors)) *
         (double(share) * row + partial * kElementCycles / 2);
}

/// Each split clears a table of its own, which is then read again, so it must bring many updates.
std::optional<Slicing> wholeBands(ArrayRef<int64_t> bands, int64_t width, int64_t updatedRows,
                                  int64_t fitting, const Device &device) {
  constexpr int64_t kWidest = 1024, kUpdatesPerRow = 2;
  if (width > kWidest || fitting == 0)
    return std::nullopt;
  Slicing slicing{.columns = width, .width = width};
  cutBands(slicing, bands, bands.back());
  int64_t most = std::min(ceilDiv(device.multiprocessors, slicing.slices()), fitting);
  slicing.splits = std::clamp<int64_t>(updatedRows / (kUpdatesPerRow * bands.back()), 1, most);
  return slicing;
}

} // namespace

double cyclesInDeviceMemory(ArrayRef<int64_t> table, ValueRange indices, const Device &device,
                            int64_t batch) {
  int64_t sectors = Rows::of(shapeOf(indices.front())).at(batch) * std::ssize(indices) *
                    ceilDiv(llvm::product_of(table.drop_front()), 4);
  return (double(sectors) * kSectorCycles + double(2 * llvm::product_of(table)) * kElementCycles) /
         double(device.multiprocessors);
}

// Its reductions take a word for each thread, and arrays are padded.
int64_t sliceWordsOf(const Device &device) {
  constexpr int64_t kPaddingBytes = 256;
  return (device.sharedBytes - 4 * device.threads - kPaddingBytes) / 4;
}

SmallVector<int64_t> findBands(ValueRange indices, int64_t rows) {
  ArrayRef<int64_t> shape = nn::typeOf(indices.front()).getShape();
  if (shape.size() < 2 || shape.back() > kMostRuns)
    return {0, rows};
  SmallVector<int64_t> firstRows{0};
  for (int64_t position : llvm::seq(shape.back())) {
    Interval reached = intervalOf(indices.front(), position);
    for (Value other : indices.drop_front())
      reached = reached.join(intervalOf(other, position));
    if (reached.least < firstRows.back() || reached.most >= rows)
      return {0, rows};
    firstRows.push_back(reached.most + 1);
  }
  firstRows.back() = rows;
  return firstRows;
}

int64_t bandsBeyondCache(nn::ScatterOp op, const Device &device) {
  constexpr int64_t kCacheBytesPerMultiprocessor = 128 << 10;
  RankedTensorType table = nn::typeOf(op), indices = nn::typeOf(op.getIndices().front());
  if (!device.scratchpad || op.getGroups() != 0 || !nn::isStatic(op) ||
      !hasBatch(indices.getShape().take_front(1)) ||
      table.getNumElements() * bytesOf(table.getElementType()) <
          kCacheBytesPerMultiprocessor * device.multiprocessors)
    return 1;
  return std::ssize(findBands(op.getIndices(), table.getDimSize(0))) - 1;
}

int64_t Slicing::mostElements() const {
  int64_t rows = 0;
  for (auto [first, end] : llvm::zip(firstRows, ArrayRef(firstRows).drop_front()))
    rows = std::max(rows, end - first);
  return rows * columns;
}

std::optional<Slicing> Slicing::choose(ArrayRef<int64_t> table, ValueRange indices, int64_t limbs,
                                       const Device &device, int64_t batch) {
  int64_t width = llvm::product_of(table.drop_front()), size = table.front() * width;
  int64_t rows = Rows::of(shapeOf(indices.front())).at(batch);
  auto terms = int64_t(indices.size());
  SmallVector<int64_t> bands = findBands(indices, table.front());
  int64_t fitting = device.bufferBytes / (4 * roundUp(size, 4));
  if (device.isSingleThreaded())
    return wholeBands(bands, width, rows * terms, fitting, device);

  double least = cyclesInDeviceMemory(table, indices, device, batch);
  int64_t capacity = sliceWordsOf(device) / limbs;
  std::optional<Slicing> best;
  for (int64_t columns = 1; columns <= std::min({width, kMostColumns, capacity}); ++columns) {
    Slicing slicing{.columns = columns, .width = width, .limbs = limbs};
    if (width % columns != 0 || !cutBands(slicing, bands, capacity / columns))
      continue;
    int64_t most =
        std::min(ceilDiv(kMostWaves * device.multiprocessors, slicing.slices()), fitting);
    for (; slicing.splits <= most; ++slicing.splits) {
      slicing.cycles = cyclesOf(slicing, rows / slicing.bandCount(), terms, device);
      if (slicing.cycles < least)
        std::tie(least, best) = std::pair(slicing.cycles, slicing);
    }
  }
  if (best)
    best->splits = std::max(
        best->splits, std::min({kLeastSplits, device.multiprocessors / best->slices(), fitting}));
  return best;
}

Slicing Slicing::of(nn::ScatterOp op) {
  nn::SlicingAttr slicing = op.getSlicingAttr();
  return {.firstRows = llvm::to_vector(slicing.getFirstRows()),
          .bands = llvm::to_vector(slicing.getBands()),
          .columns = slicing.getColumns(),
          .width = llvm::product_of(nn::typeOf(op).getShape().drop_front()),
          .limbs = slicing.getLimbs(),
          .splits = slicing.getSplits()};
}

void Slicing::attachTo(nn::ScatterOp op) const {
  op.setSlicingAttr(
      nn::SlicingAttr::get(op.getContext(), firstRows, bands, columns, limbs, splits));
}

} // namespace nnc
