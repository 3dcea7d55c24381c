// Records that went straight to their bins would each take a sector. So a tile sorts its own first:
//
//     rank = count[bin]++ for each update, in shared memory
//     each bin takes room for its count in a staging area, and among its records in device memory
//     each update goes to its bin's room in the staging area, with its number in device memory
//     the staging area is copied out in order

#include "passes/emit/Bins.h"
#include "passes/emit/FixedPoint.h"

namespace nnc::fusion {
using nn::MapKind;
using tile::kUniform;
namespace {

Value fetchAdd(TileBuilder &b, Value value, Value row, Value columns, Value mask) {
  return tile::SharedAtomicAddOp::create(b.innermost(), b.loc, value.getType(), value, row, columns,
                                         mask)
      .getOld();
}

class Sorter {
public:
  Sorter(KernelContext &kernel, Evaluator &evaluator, const Group &group, const SliceItem &item)
      : kernel(kernel), b(kernel.b), accesses(kernel.accesses), evaluator(evaluator), group(group),
        item(item), op(cast<nn::BinOp>(group.roots.front())), bins(shapeOf(op.getStarts()).back()),
        words(shapeOf(op).back()), capacity(group.tiling.tileRows * std::ssize(op.getUpdates())),
        band(accesses.variable(item.number) % group.width) {}

  void emit();

private:
  struct Update {
    Value isThere, bin, rank;
    SmallVector<Value> record;
  };

  /// One element for each row, which a single thread holds.
  Value byRow(Value tile) { return b.broadcast(tile, {group.tiling.tileRows, 1}); }
  SmallVector<Value> recordOf(Value updates, Value places);
  void sortTile(Value valid, Value starts);
  void copyOut(Value count);

  KernelContext &kernel;
  TileBuilder &b;
  Accesses &accesses;
  Evaluator &evaluator;
  const Group &group;
  const SliceItem &item;
  nn::BinOp op;
  int64_t bins, words, capacity;
  Index band;
  /// The staging area: the records, and the number of each.
  Value staged, numbers;
};

SmallVector<Value> Sorter::recordOf(Value updates, Value places) {
  int64_t width = shapeOf(updates).back();
  SmallVector<Value> record;
  for (int64_t column : llvm::seq(width))
    record.push_back(b.map(MapKind::Bitcast, evaluator.columnsOf(updates, {band * width + column}),
                           b.innermost().getI32Type()));
  Value place = evaluator.columnsOf(places, {band});
  if (!op.getPacked()) {
    record.push_back(place);
    return record;
  }
  Value bytes[] = {b.map(MapKind::And, place, kPlaceMask),
                   b.map(MapKind::ShiftRight, place, kPlaceBits)};
  for (auto [word, byte] : llvm::zip(record, bytes))
    word = b.map(MapKind::Or, {b.map(MapKind::And, word, ~kPlaceMask), byte});
  return record;
}

void Sorter::sortTile(Value valid, Value starts) {
  Value counters = sharedZeros(kernel, bins), total = sharedZeros(kernel, 1);
  SmallVector<Update> updates;
  for (auto [values, binNumbers, places] :
       llvm::zip(op.getUpdates(), op.getBins(), op.getPlaces())) {
    Value bin = evaluator.columnsOf(binNumbers, {band});
    updates.push_back({.isThere = b.both(valid, b.map(MapKind::Ge, bin, 0)),
                       .bin = byRow(b.map(MapKind::And, bin, bins - 1)),
                       .record = recordOf(values, places)});
  }
  for (Update &update : updates)
    update.rank = fetchAdd(b, byRow(b.integer(1)), counters, update.bin, update.isThere);

  Columns all = accesses.columns = accesses.columnsOf(bins, bins);
  Value counts = wordsAt(b, counters, b.broadcast(accesses.emit(all.index), {1, bins}));
  Value isUsed = b.map(MapKind::Ne, counts, 0);
  Value taken =
      accesses.fetchAdd(counts, kernel.scratch.of(op.getZeros()), band * bins + all.index, isUsed);
  Value rooms = toShared(kernel, fetchAdd(b, counts, total, b.integer(0), isUsed));
  // The counters run on if a profile repeats this launch, and must not lead out of the records.
  Value perBand = b.times(item.rowCount, std::ssize(op.getUpdates()));
  Value inBand = b.map(MapKind::UnsignedRem, {b.add(taken, starts), perBand});
  inBand = b.map(MapKind::Min, {inBand, b.map(MapKind::Sub, {perBand, counts})});
  Value firstNumbers = toShared(
      kernel, b.add(inBand, firstRecordOf(b, op, group.width, accesses.emit(band), item.rowCount)));

  for (const Update &update : updates) {
    auto put = [&](Value word, Value row, Value column) {
      tile::SharedStoreOp::create(b.innermost(), b.loc, byRow(word), row, column, update.isThere);
    };
    Value position = b.add(wordsAt(b, rooms, update.bin), update.rank);
    put(b.add(wordsAt(b, firstNumbers, update.bin), update.rank), numbers, position);
    for (auto [offset, word] : llvm::enumerate(update.record))
      put(word, staged, b.add(b.times(position, words), b.integer(int64_t(offset))));
  }
  copyOut(wordsAt(b, total, b.integer(0)));
}

void Sorter::copyOut(Value count) {
  constexpr int64_t kWordsPerThread = 8;
  int64_t piece = std::min<int64_t>(
      llvm::bit_floor(uint64_t(kWordsPerThread * group.tiling.threads / words)), capacity);
  auto copyPiece = [&](Value first, ValueRange) {
    Value wanted = b.add(first, b.iota({piece, kUniform}));
    Value position = b.map(MapKind::Min, wanted, capacity - 1);
    Columns all = accesses.columns = accesses.columnsOf(words, words);
    Value records = wordsAt(b, staged, b.add(b.times(position, words), accesses.emit(all.index)));
    accesses.store(records, kernel.scratch.of(op),
                   accesses.variable(wordsAt(b, numbers, position)) * words + all.index,
                   b.map(MapKind::Lt, {wanted, count}));
    return SmallVector<Value>();
  };
  b.loop(b.integer(0), count, b.integer(piece), {}, copyPiece, {.trips = ceilDiv(capacity, piece)});
}

void Sorter::emit() {
  staged = sharedZeros(kernel, capacity * words);
  numbers = sharedZeros(kernel, capacity);
  Columns all = accesses.columns = accesses.columnsOf(bins, bins);
  Value starts = evaluator.at(op.getStarts(), {band, all.index});
  auto sort = [&](Value tile, ValueRange) {
    auto [rows, valid] = item.rowsOf(tile);
    evaluator.enterTile(rows, [](int64_t) { return Columns(); });
    sortTile(valid, starts);
    return SmallVector<Value>();
  };
  b.loop(accesses.emit(accesses.variable(item.number) / group.width), item.rowTiles, item.parts, {},
         sort, {.trips = kOverTiles});
}

} // namespace

Value firstRecordOf(TileBuilder &b, Value records, int64_t bands, Value band, Value rowCount) {
  int64_t terms = shapeOf(records).take_back(2).front() / bands;
  return b.map(MapKind::Mul, {band, b.times(rowCount, terms)});
}

void countInSlice(const Slice &given) {
  Slice slice = given;
  TileBuilder &b = slice.b;
  int64_t size = slice.slicing.mostElements();
  Value sums = sharedZeros(slice.kernel, size);
  slice.overTiles(slice.part, slice.item.rowTiles, {}, [&](Value valid, ValueRange) {
    for (auto [updates, indices] : llvm::zip(slice.op.getUpdates(), slice.op.getIndices())) {
      auto [row, mask] = slice.rowsNamedBy(indices, valid);
      Value terms = b.broadcast(slice.evaluator.columnsOf(updates, slice.columns),
                                {slice.group.tiling.tileRows, kUniform});
      tile::SharedAtomicAddOp::create(b.innermost(), b.loc, Type(), terms, sums, row, mask);
    }
    return SmallVector<Value>();
  });
  Columns all = slice.accesses.columns = slice.accesses.columnsOf(size, size);
  Value totals = wordsAt(b, sums, slice.accesses.emit(all.index));
  slice.accesses.combine(thread::AtomicKind::Add, totals, slice.kernel.scratch.of(slice.op),
                         slice.accesses.variable(slice.firstRow) + all.index,
                         b.map(MapKind::Ne, totals, 0));
}

void sortIntoBins(KernelContext &kernel, Evaluator &evaluator, const Group &group,
                  const SliceItem &item) {
  Sorter(kernel, evaluator, group, item).emit();
}

} // namespace nnc::fusion
