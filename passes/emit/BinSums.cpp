// A bin is added in fixed point, as a slice is:
//
//     slice[place] += round(update / unit), with the unit that the likely magnitudes would need
//     if the true ones could have overflowed, do that again with the unit of their bound
//     while the unit is too coarse for a typical update, as it is beside an outlier
//       do the same with a finer unit, for what rounding has left of each update
//     write the bin's rows of the table, or what the optimizer makes of them
//
// The order of the records differs from run to run, so all that steers this is a sum of integers.

#include "passes/emit/Bins.h"
#include "passes/emit/Constants.h"
#include "passes/emit/FixedPoint.h"
#include "passes/emit/Globals.h"
#include "passes/prepare/Binning.h"

#include "llvm/Support/SaveAndRestore.h"

#include <numeric>

namespace nnc::fusion {
using nn::MapKind;
using nn::ReduceKind;
using tile::kUniform;
namespace {

/// The load on a slice is counted in steps of 2^11 units, so that a full word is this many.
constexpr int64_t kFullLoad = 1 << 20;
constexpr double kLoadPerUnit = 0x1p-11;
constexpr int64_t kBanks = 32;
/// Of biased exponents.
constexpr int64_t kHighest = 0xff;

class BinSum {
public:
  BinSum(KernelContext &kernel, Evaluator &evaluator, const Group &group, const SliceItem &item);
  void emit();

private:
  using Visitor = function_ref<SmallVector<Value>(Value valid, ArrayRef<Value> update, ValueRange)>;

  Value ofBin(Value values) { return evaluator.at(values, {band, bin}); }
  Value biasedExponentOf(Value x) {
    return b.map(MapKind::ShiftRight, b.map(MapKind::Bitcast, x, i32), kFractionBits);
  }
  /// Of the unit in which `magnitude` stays within a word.
  Value exponentFor(Value magnitude);
  /// Adds `unitsOf(x)` for each column x of each record, and lets `visit` fold the records.
  ValueRange addRecords(Value slice, function_ref<Value(Value)> unitsOf, ValueRange initial,
                        Visitor visit, bool isUsual);
  /// Some of the bin's elements. A row of the tile is a run that is contiguous in the table.
  struct Piece {
    /// Of a row within the bin, and of an element within the table.
    Index place, position;
    Value valid;
  };
  /// An element has the same thread each time, so reading the table back needs no barrier.
  void overPieces(Value isWanted, function_ref<void(const Piece &)> body);
  /// Where the slice has the element at `position`, which is in the same row as that of `piece`.
  Value wordOf(const Piece &piece, const Index &position) {
    return accesses.emit(position % binning.width * plane + piece.place);
  }
  Value inUnits(Value words, Value exponent);
  /// What `slice` holds, and the table too if `hasEarlier`.
  Value totalOf(const Piece &piece, Value slice, Value exponent, Value hasEarlier);
  void overwrite(const Piece &piece, Value slice, Value words);
  /// With `holdsFloats`, the slice has the bits of totals, and no integers.
  void finish(Value slice, Value exponent, Value holdsFloats);

  KernelContext &kernel;
  TileBuilder &b;
  Accesses &accesses;
  Evaluator &evaluator;
  const Group &group;
  nn::SumBinsOp op;
  Binning binning;
  /// The words from a row's element in one column to that in the next.
  int64_t plane;
  Type f32, i32;
  Index band, bin;
  Value firstRecord, count, most;
};

BinSum::BinSum(KernelContext &kernel, Evaluator &evaluator, const Group &group,
               const SliceItem &item)
    : kernel(kernel), b(kernel.b), accesses(kernel.accesses), evaluator(evaluator), group(group),
      op(cast<nn::SumBinsOp>(group.roots.front())),
      binning{.firstRows = llvm::to_vector(op.getFirstRows()),
              .bins = shapeOf(op.getStarts()).back(),
              .width = staticSize(shapeOf(op).drop_front())},
      // The gap puts the columns of a row on different banks.
      plane(binning.mostRows() + std::min(kBanks / binning.width, binning.blockRows())),
      f32(b.innermost().getF32Type()), i32(b.innermost().getI32Type()),
      band(accesses.variable(item.number, group.width) / binning.bins),
      bin(accesses.variable(item.number, group.width) % binning.bins),
      firstRecord(
          b.add(ofBin(op.getStarts()), firstRecordOf(b, op.getRecords(), binning.bandCount(),
                                                     accesses.emit(band), item.rowCount))),
      count(ofBin(op.getCounts())), most(ofBin(op.getMost())) {}

Value BinSum::exponentFor(Value magnitude) {
  Value bounded = b.map(
      MapKind::Min, {b.map(MapKind::Max, {magnitude, real(b, kLeastMagnitude)}), real(b, 0x1p127)});
  return b.map(MapKind::Sub, b.map(MapKind::And, biasedExponentOf(bounded), kHighest),
               kExponentBias + 30);
}

ValueRange BinSum::addRecords(Value slice, function_ref<Value(Value)> unitsOf, ValueRange initial,
                              Visitor visit, bool isUsual) {
  int64_t words = shapeOf(op.getRecords()).back(), tileRows = group.tiling.tileRows;
  auto addTile = [&](Value top, ValueRange carried) {
    llvm::SaveAndRestore home(b.iotaDepth, b.depth());
    Value wanted = b.add(top, b.iota({tileRows, kUniform}));
    Value valid = b.map(MapKind::Lt, {wanted, count});
    Index number = accesses.variable(
        b.add(firstRecord, b.map(MapKind::Min, {wanted, b.map(MapKind::Sub, count, 1)})));
    SmallVector<Value> record;
    for (int64_t word : llvm::seq(words))
      record.push_back(
          accesses.load(kernel.scratch.of(op.getRecords()), number * words + word, i32));
    Value place = record.back();
    if (op.getPacked()) {
      auto byteOf = [&](Value word) { return b.map(MapKind::And, word, kPlaceMask); };
      place = b.add(byteOf(record[0]), b.map(MapKind::ShiftLeft, byteOf(record[1]), kPlaceBits));
      for (Value &word : MutableArrayRef(record).take_front(2))
        word = b.map(MapKind::And, word, ~kPlaceMask);
    }
    SmallVector<Value> update;
    for (int64_t column : llvm::seq(binning.width)) {
      update.push_back(b.map(MapKind::Bitcast, record[column], f32));
      Value units = b.map(MapKind::Cast, b.map(MapKind::Round, unitsOf(update.back())), i32);
      tile::SharedAtomicAddOp::create(b.innermost(), b.loc, Type(), units, slice,
                                      b.add(place, b.integer(column * plane)), valid);
    }
    return visit(valid, update, carried);
  };
  return b.loop(b.integer(0), count, b.integer(tileRows), initial, addTile,
                {.trips = isUsual ? 1 : 0});
}

void BinSum::overPieces(Value isWanted, function_ref<void(const Piece &)> body) {
  constexpr int64_t kPerThread = 4;
  int64_t blockRows = binning.blockRows();
  int64_t runRows = std::accumulate(binning.firstRows.begin(), binning.firstRows.end(), blockRows,
                                    std::gcd<int64_t, int64_t>);
  auto ofBand = [&](ArrayRef<int64_t> values) {
    return choose(b, accesses.emit(band), 0, binning.bandCount(),
                  [&](int64_t position) { return b.integer(values[position] / runRows); });
  };
  Value firstRun = ofBand(binning.firstRows);
  Value ofAllBins =
      b.map(MapKind::Sub, {ofBand(ArrayRef(binning.firstRows).drop_front()), firstRun});
  int64_t perBlock = blockRows / runRows, most = binning.mostRows() / runRows,
          length = runRows * binning.width;
  Value runs = b.times(b.ceilDiv(ofAllBins, perBlock * binning.bins), perBlock);
  auto together = int64_t(
      llvm::bit_floor(uint64_t(std::max<int64_t>(kPerThread * group.tiling.threads / length, 1))));
  auto visit = [&](Value first, ValueRange) {
    llvm::SaveAndRestore home(b.iotaDepth, b.depth());
    llvm::SaveAndRestore current(accesses.columns, accesses.columnsOf(length, length));
    Value wanted = b.add(first, b.iota({together, kUniform}));
    Index run = accesses.variable(b.map(MapKind::Min, wanted, most - 1), most);
    Value inBand = accesses.emit((run / perBlock * binning.bins + bin) * perBlock + run % perBlock);
    Value valid =
        b.both(b.map(MapKind::Lt, {wanted, runs}), b.map(MapKind::Lt, {inBand, ofAllBins}));
    Index inTable =
        accesses.variable(b.add(firstRun, b.map(MapKind::Select, {valid, inBand, b.integer(0)})),
                          binning.firstRows.back() / runRows);
    const Index &element = accesses.columns.index;
    body({run * runRows + element / binning.width, inTable * length + element, valid});
    return SmallVector<Value>();
  };
  b.loop(b.integer(0), isWanted ? b.map(MapKind::Select, {isWanted, runs, b.integer(0)}) : runs,
         b.integer(together), {}, visit, {.trips = isWanted ? 0 : ceilDiv(most, together)});
}

// A bound that is not finite makes the whole bin NaN.
Value BinSum::inUnits(Value words, Value exponent) {
  Value unit = b.map(MapKind::MultiplyAdd, {most, real(b, 0), powerOfTwo(b, exponent)});
  return b.map(MapKind::Mul, {b.map(MapKind::Cast, words, f32), unit});
}

Value BinSum::totalOf(const Piece &piece, Value slice, Value exponent, Value hasEarlier) {
  return b.map(MapKind::Add, {inUnits(wordsAt(b, slice, wordOf(piece, piece.position)), exponent),
                              accesses.load(kernel.scratch.of(op), piece.position, f32,
                                            b.both(piece.valid, hasEarlier))});
}

void BinSum::overwrite(const Piece &piece, Value slice, Value words) {
  tile::Extent extent{tile::extentOf(piece.valid.getType()).rows, accesses.columns.count};
  tile::SharedStoreOp::create(b.innermost(), b.loc, b.broadcast(words, extent), slice,
                              b.broadcast(wordOf(piece, piece.position), extent), piece.valid);
}

void BinSum::finish(Value slice, Value exponent, Value holdsFloats) {
  overPieces(nullptr, [&](const Piece &piece) {
    auto totalAt = [&](const Index &position) {
      Value words = wordsAt(b, slice, wordOf(piece, position));
      return b.map(MapKind::Select,
                   {holdsFloats, b.map(MapKind::Bitcast, words, f32), inUnits(words, exponent)});
    };
    if (!group.updatesFrom(op))
      return accesses.store(totalAt(piece.position), kernel.scratch.of(op), piece.position,
                            piece.valid);
    evaluator.provide(op, totalAt);
    // All reads must see a global as it was.
    ArrayRef<Operation *> writes = ArrayRef(group.roots).drop_front();
    auto tiles = llvm::map_to_vector(writes, [&](Operation *write) {
      return evaluator.at(write->getOperand(0),
                          unflatten(piece.position, shapeOf(write->getOperand(0))));
    });
    for (auto [write, tile] : llvm::zip(writes, tiles))
      storeInGlobal(kernel, write, tile, piece.position, piece.valid);
  });
}

void BinSum::emit() {
  int64_t threads = group.tiling.threads;
  auto inverse = [&](Value exponent) { return powerOfTwo(b, b.map(MapKind::Neg, exponent)); };
  Value guess = exponentFor(ofBin(op.getLikely())), scale = inverse(guess);
  auto survey = [&](Value valid, ArrayRef<Value> update, ValueRange carried) {
    Value size = b.map(MapKind::Abs, update.front());
    for (Value column : update.drop_front())
      size = b.map(MapKind::Add, {size, b.map(MapKind::Abs, column)});
    Value counts = b.both(valid, b.map(MapKind::Gt, {size, real(b, kLeastMagnitude)}));
    auto add = [&](Value sum, Value term) {
      Value counted = b.masked(counts, term, b.innermost().getI32IntegerAttr(0));
      return b.add(sum, overThreads(b, ReduceKind::Sum, counted, threads));
    };
    Value steps = b.map(MapKind::Mul, {size, b.map(MapKind::Mul, {scale, real(b, kLoadPerUnit)})});
    Value load = b.map(MapKind::Cast, b.map(MapKind::Min, {steps, real(b, kFullLoad)}), i32);
    Value least =
        b.masked(counts, biasedExponentOf(size), b.innermost().getI32IntegerAttr(kHighest));
    return SmallVector<Value>{
        b.map(MapKind::Min, add(carried[0], b.add(load, b.integer(1))), kFullLoad),
        add(carried[1], b.integer(1)), add(carried[2], biasedExponentOf(size)),
        b.map(MapKind::Min, {carried[3], overThreads(b, ReduceKind::Min, least, threads)})};
  };
  Value slice = sharedZeros(kernel, plane * binning.width);
  SmallVector<Value> totals(3, b.broadcast(b.integer(0), {kUniform, threads}));
  totals.push_back(b.broadcast(b.integer(kHighest), {kUniform, threads}));
  totals = addRecords(
      slice, [&](Value x) { return b.map(MapKind::Mul, {x, scale}); }, totals, survey, true);
  auto sumOf = [&](Value total) { return overAll(b, ReduceKind::Sum, total, threads); };
  Value load = sumOf(totals[0]), nonzeros = sumOf(totals[1]), exponents = sumOf(totals[2]);
  Value least = overAll(b, ReduceKind::Min, totals[3], threads);

  // Rounding adds a little to the load, and at most doubles the bound.
  Value fits = b.map(MapKind::Lt, load, kFullLoad - kFullLoad / 64);
  Value safe = exponentFor(b.map(MapKind::Mul, {most, real(b, 2.1)}));
  Value exponent = b.map(MapKind::Select, {fits, guess, safe});

  // The typical size is the geometric mean of those that are not 0. Among few, an outlier would
  // move that, and passes cost little; so it is the least.
  constexpr int64_t kFew = 2048;
  Value mean = b.map(MapKind::UnsignedDiv, {exponents, b.map(MapKind::Max, nonzeros, 1)});
  Value typical = b.map(MapKind::Select, {b.map(MapKind::Lt, nonzeros, kFew), least, mean});
  Value bits = b.map(MapKind::Sub, {b.map(MapKind::Sub, typical, kExponentBias), exponent});
  Value lacking =
      b.map(MapKind::Max, b.map(MapKind::Sub, {b.integer(int64_t(op.getBits())), bits}), 0);
  // What is left of each update is at most half a unit.
  Value fineBits = b.map(MapKind::Sub,
                         {b.integer(kExponentBias + 30),
                          biasedExponentOf(b.map(MapKind::Cast, b.add(count, b.integer(1)), f32))});
  auto passesFor = [&](Value more) { return b.map(MapKind::UnsignedDiv, {more, fineBits}); };
  // A unit must stay a normal number.
  Value passes = b.map(MapKind::Min, {passesFor(b.add(lacking, b.map(MapKind::Sub, fineBits, 1))),
                                      passesFor(b.add(exponent, b.integer(kExponentBias - 1)))});

  // Pass 0 takes the place of a bad guess. The sums of earlier passes wait in the table.
  auto exponentOf = [&](Value pass) {
    return b.map(MapKind::Sub, {exponent, b.map(MapKind::Mul, {pass, fineBits})});
  };
  auto addAgain = [&](Value pass, ValueRange) {
    Value isLater = b.map(MapKind::Ne, pass, 0);
    Value last = exponentOf(b.map(MapKind::Max, b.map(MapKind::Sub, pass, 1), 0)),
          lastScale = inverse(last);
    overPieces(nullptr, [&](const Piece &piece) {
      accesses.store(totalOf(piece, slice, last, b.map(MapKind::Gt, pass, 1)),
                     kernel.scratch.of(op), piece.position, piece.valid);
      overwrite(piece, slice, b.integer(0));
    });
    auto unitsOf = [&](Value x) {
      Value units = b.map(MapKind::Mul, {x, lastScale});
      Value rest = b.map(MapKind::Mul, {roundingError(b, units), powerOfTwo(b, fineBits)});
      return b.map(MapKind::Select, {isLater, rest, units});
    };
    addRecords(slice, unitsOf, {}, [](auto...) { return SmallVector<Value>(); }, false);
    return SmallVector<Value>();
  };
  b.loop(b.map(MapKind::Cast, fits, i32), b.add(passes, b.integer(1)), b.integer(1), {}, addAgain,
         {.trips = 0});
  Value hasPasses = b.map(MapKind::Ne, passes, 0);
  overPieces(hasPasses, [&](const Piece &piece) {
    overwrite(piece, slice,
              b.map(MapKind::Bitcast, totalOf(piece, slice, exponentOf(passes), nullptr), i32));
  });
  finish(slice, exponent, hasPasses);
}

} // namespace

void sumBin(KernelContext &kernel, Evaluator &evaluator, const Group &group,
            const SliceItem &item) {
  BinSum(kernel, evaluator, group, item).emit();
}

} // namespace nnc::fusion
