// A bin is added in fixed point, as a slice is:
//
//     slice[place] += round(update / unit), with the unit that the likely magnitudes would need
//     if the true ones could have overflowed, do that again with the unit of their bound
//     while the unit is too coarse for a typical update, as it is beside an outlier
//       do the same with a finer unit, for what rounding has left of each update
//
// The order of the records differs from run to run, so all that steers this is a sum of integers.

#include "passes/emit/Bins.h"
#include "passes/emit/Constants.h"
#include "passes/emit/FixedPoint.h"
#include "passes/prepare/Binning.h"

#include "llvm/Support/SaveAndRestore.h"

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
  void addToTable(Value slice, Value exponent, Value isLater, Value isWanted);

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
      plane(binning.mostRows() + std::min(kBanks / binning.width, Binning::kBlockRows)),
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

// An element has the same thread each time, so reading the table back needs no barrier.
void BinSum::addToTable(Value slice, Value exponent, Value isLater, Value isWanted) {
  constexpr int64_t kPerThread = 4, kBlockRows = Binning::kBlockRows;
  auto ofBand = [&](ArrayRef<int64_t> values) {
    return choose(b, accesses.emit(band), 0, binning.bandCount(),
                  [&](int64_t position) { return b.integer(values[position]); });
  };
  Value firstRow = ofBand(binning.firstRows);
  Value rows = b.map(MapKind::Sub, {ofBand(ArrayRef(binning.firstRows).drop_front()), firstRow});
  Value elements = b.times(b.ceilDiv(rows, kBlockRows * binning.bins), kBlockRows * binning.width);
  // A bound that is not finite makes the whole bin NaN.
  Value unit = b.map(MapKind::MultiplyAdd, {most, real(b, 0), powerOfTwo(b, exponent)});
  tile::Extent piece{kPerThread * group.tiling.threads, kUniform};
  auto addPiece = [&](Value first, ValueRange) {
    llvm::SaveAndRestore home(b.iotaDepth, b.depth());
    Value wanted = b.add(first, b.iota(piece));
    int64_t size = binning.mostRows() * binning.width;
    Index element = accesses.variable(b.map(MapKind::Min, wanted, size - 1), size);
    Index place = element / binning.width, column = element % binning.width;
    Index row = (place / kBlockRows * binning.bins + bin) * kBlockRows + place % kBlockRows;
    Value valid = b.both(b.map(MapKind::Lt, {wanted, elements}),
                         b.map(MapKind::Lt, {accesses.emit(row), rows}));
    Value sum = b.map(MapKind::Cast, wordsAt(b, slice, accesses.emit(column * plane + place)), f32);
    Index position = (accesses.variable(firstRow) + row) * binning.width + column;
    Value total = b.map(MapKind::Mul, {sum, unit});
    if (isLater)
      total = b.map(MapKind::Add, {total, accesses.load(kernel.scratch.of(op), position, f32,
                                                        b.both(valid, isLater))});
    accesses.store(total, kernel.scratch.of(op), position, valid);
    return SmallVector<Value>();
  };
  b.loop(b.integer(0),
         isWanted ? b.map(MapKind::Select, {isWanted, elements, b.integer(0)}) : elements,
         b.integer(piece.rows), {}, addPiece,
         {.trips = ceilDiv(binning.mostRows() * binning.width, piece.rows)});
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
  addToTable(slice, exponent, nullptr, fits);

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

  // Pass 0 takes the place of a bad guess.
  auto addAgain = [&](Value pass, ValueRange) {
    Value finer = b.map(MapKind::Sub, {exponent, b.map(MapKind::Mul, {pass, fineBits})});
    Value isLater = b.map(MapKind::Ne, pass, 0);
    Value lastScale = inverse(b.map(MapKind::Select, {isLater, b.add(finer, fineBits), finer}));
    auto unitsOf = [&](Value x) {
      Value units = b.map(MapKind::Mul, {x, lastScale});
      Value rest = b.map(MapKind::Mul, {roundingError(b, units), powerOfTwo(b, fineBits)});
      return b.map(MapKind::Select, {isLater, rest, units});
    };
    Value again = sharedZeros(kernel, plane * binning.width);
    addRecords(again, unitsOf, {}, [](auto...) { return SmallVector<Value>(); }, false);
    addToTable(again, finer, isLater, nullptr);
    return SmallVector<Value>();
  };
  b.loop(b.map(MapKind::Cast, fits, i32), b.add(passes, b.integer(1)), b.integer(1), {}, addAgain,
         {.trips = 0});
}

} // namespace

void sumBin(KernelContext &kernel, Evaluator &evaluator, const Group &group,
            const SliceItem &item) {
  BinSum(kernel, evaluator, group, item).emit();
}

} // namespace nnc::fusion
