#include "passes/prepare/Binning.h"

#include "dialects/nn/RunningSums.h"
#include "passes/analysis/Intervals.h"
#include "passes/analysis/Rows.h"
#include "passes/prepare/Slicing.h"

namespace nnc {
using namespace nn;
namespace {

/// A thread holds a whole update. Wider ones fill sectors anyway, and add fast in device memory.
constexpr int64_t kMostWidth = 16;
constexpr int64_t kMostBins = 1024, kLeastTileRows = 64;
/// A place must fit in two bytes.
constexpr int64_t kMostRows = 1 << 16;

/// To count, rank and add an update, beside moving its record.
constexpr double kRecordCycles = 1.2;
constexpr int64_t kExtraLaunches = 5;
constexpr double kCyclesPerNanosecond = 1.75;

/// A scatter that counts in slices, each of which is the bins of a band.
Expr countBins(ArrayRef<Expr> bins, int64_t bands, int64_t perBand) {
  Expr first = bins.front();
  SmallVector<Expr> ones(bins.size(), expand(first.scalar(1), first.shape()));
  Expr counts = scatter(expand(first.scalar(0), bands * perBand), ones, bins);
  Slicing slicing{.bands = axisRange(0, bands)};
  for (int64_t band : llvm::seq_inclusive<int64_t>(0, bands))
    slicing.firstRows.push_back(band * perBand);
  slicing.attachTo(counts.value().getDefiningOp<ScatterOp>());
  return reshape(counts, {bands, perBand});
}

} // namespace

int64_t Binning::mostRows() const {
  int64_t rows = 0;
  for (auto [first, end] : llvm::zip(firstRows, ArrayRef(firstRows).drop_front()))
    rows = std::max(rows, end - first);
  return ceilDiv(rows, blockRows() * bins) * blockRows();
}

std::optional<Binning> Binning::choose(ArrayRef<int64_t> table, ValueRange indices, bool isNarrow,
                                       const Device &device, int64_t batch, double cyclesToBeat) {
  Binning binning{.firstRows = findBands(indices, table.front()),
                  .width = llvm::product_of(table.drop_front()),
                  .isNarrow = isNarrow};
  if (device.isSingleThreaded() || binning.width > kMostWidth)
    return std::nullopt;
  // Two bins fit on a multiprocessor. With two waves of them and more, the last wastes little.
  int64_t words = std::min(sliceWordsOf(device), device.sharedBytesPerMultiprocessor * 2 / 5 / 4);
  int64_t capacity = words / binning.width - binning.blockRows();
  while (binning.bins <= kMostBins &&
         (binning.mostRows() > std::min(capacity, kMostRows) ||
          binning.bins * binning.bandCount() < 4 * device.multiprocessors))
    binning.bins *= 2;

  auto terms = int64_t(indices.size());
  int64_t staged = kLeastTileRows * stagedWordsPerRow(terms, binning.recordWords());
  double records = double(Rows::of(shapeOf(indices.front())).at(batch)) * double(terms);
  double bytes = 4 * records * double(binning.recordWords());
  double nanoseconds =
      (2 * bytes + 8 * double(llvm::product_of(table))) / double(device.gigabytesPerSecond) +
      double(kExtraLaunches * device.launchNanoseconds);
  double cycles =
      records * kRecordCycles / double(device.multiprocessors) + nanoseconds * kCyclesPerNanosecond;
  bool fits = binning.bins <= kMostBins && bytes <= double(device.bufferBytes) / 2 &&
              staged + kWordsPerBin * binning.bins <= sliceWordsOf(device);
  return fits && cycles < cyclesToBeat ? std::optional(binning) : std::nullopt;
}

std::pair<Expr, Expr> Binning::sum(ArrayRef<int64_t> table, ArrayRef<Expr> updates,
                                   ArrayRef<Expr> indices) const {
  ImplicitLocOpBuilder &builder = updates.front().builder();
  int64_t bands = bandCount();
  Shape rows(indices.front().shape().drop_back(bands > 1)), wide(indices.front().shape());
  wide.push_back(width);
  Expr firstRow = indices.front().scalar(0), firstBin = firstRow;
  if (bands > 1) {
    SmallVector<int32_t> firsts(ArrayRef(firstRows).drop_back());
    auto list = cast<ElementsAttr>(builder.getI32TensorAttr(firsts));
    firstRow = {builder, ConstantOp::create(builder, list.getType(), list)};
    firstBin = iota(builder, bands) * double(bins);
  }

  SmallVector<Expr> binNumbers;
  SmallVector<Value> terms, binValues, places;
  Expr sizes;
  for (auto [update, index] : llvm::zip(updates, indices)) {
    Expr term = reshape(update, wide), row = index - firstRow;
    Expr block = row >> llvm::Log2_64(blockRows()), bin = firstBin + (block & double(bins - 1));
    Expr counts;
    if (!intervalOf(index.value()).isWithin(table.front()))
      counts = (index >= 0) & (index < double(table.front()));
    // Only a long record costs more to move than to test.
    if (constexpr int64_t kLongRecord = 4; width >= kLongRecord) {
      Expr any;
      for (int64_t column : llvm::seq(width)) {
        Expr adds = reshape(slice(term, term.rank() - 1, column, 1), index.shape()) != 0;
        any = any ? any | adds : adds;
      }
      counts = counts ? counts & any : any;
    }
    binNumbers.push_back(counts ? select(counts, bin, bin.scalar(-1)) : bin);
    binValues.push_back(binNumbers.back().value());
    places.push_back(
        ((block >> llvm::Log2_64(bins)) * blockRows() + (row & (blockRows() - 1))).value());
    terms.push_back(term.value());
    sizes = sizes ? sizes + map(MapKind::Abs, term) : map(MapKind::Abs, term);
  }

  Expr counts = countBins(binNumbers, bands, bins), starts = cumulativeSum(counts, 1, true);
  Shape recordShape(rows);
  recordShape.append({bands * std::ssize(terms), recordWords()});
  Value records = BinOp::create(builder, counts.type().clone(recordShape),
                                expand(counts.scalar(0), counts.shape()).value(), starts.value(),
                                terms, binValues, places, isPacked());

  // The guess gives each bin its share of the band's magnitudes, and some more.
  constexpr double kMargin = 1.5;
  Expr magnitudes = reduce(ReduceKind::Sum, sizes, axisRange(0, std::ssize(rows)));
  auto forEachBin = [&](Expr x) {
    return broadcast(reduce(ReduceKind::Sum, x, 1), counts.shape(), 0);
  };
  Expr most = forEachBin(reshape(magnitudes, {bands, width}));
  Expr share = convert(counts, most.element()) / convert(forEachBin(counts), most.element());
  Expr likely = most * select(share * kMargin < 1, share * kMargin, share.scalar(1));
  constexpr int64_t kNarrowBits = 8, kWideBits = 22;
  Value total = SumBinsOp::create(builder, most.type().clone(table), records, starts.value(),
                                  counts.value(), likely.value(), most.value(), firstRows,
                                  isNarrow ? kNarrowBits : kWideBits, isPacked());
  return {{builder, total}, magnitudes};
}

} // namespace nnc
