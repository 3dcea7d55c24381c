// A GPU holds the slice in shared memory:
//
//     for each chunk of the item's tiles
//       scale = what lets the magnitudes of the chunk's updates just fill a word
//       slice = 0; slice[index] += round(update * scale), in no order
//       the item's partial += slice / scale
//
// Integers have the same sum in any order, so a run repeats bit for bit. A chunk is no longer for a
// larger batch, so neither is the scale coarser.

#include "dialects/tile/Tally.h"
#include "passes/fusion/Slices.h"
#include "passes/schedule/Storage.h"

#include <bit>

namespace nnc::fusion {
namespace {
using nn::MapKind;
using tile::kUniform;

/// All of a word but for room for rounding, which adds up to half a unit a term.
constexpr double kFullWord = 0x1p31 * (1 - 0x1p-8);
constexpr int64_t kMostTerms = int64_t{1} << 22;
/// Added to a float of at most 2^22, this leaves the nearest integer in the low bits. That is
/// several times faster than a conversion.
constexpr float kRounder = 0x1.8p23F;
/// A word is filled by no fewer lanes than this, so a term stays below 2^22.
constexpr int64_t kLeastLanes = 512;
constexpr float kLeastMagnitude = 0x1p-90F;

class FixedPointSlice : Slice {
public:
  explicit FixedPointSlice(const Slice &slice);
  void emit();

private:
  Value rounded(Value x);
  Value magnitudeOf(Value first, Value end);
  void tally(Value slice, Value scale, Value valid);
  void addToPartial(Value slice, Value unit, Value isLater);

  tile::Extent extent;
  int64_t tilesPerChunk;
  /// The elements from the slice's first words to its second ones.
  int64_t plane;
  /// The second word counts what rounding left, in this many parts of a unit.
  double fineScale;
};

FixedPointSlice::FixedPointSlice(const Slice &slice)
    : Slice(slice), extent{region.sizes.tileRows, slicing.columns > 1 ? slicing.columns : kUniform},
      plane(roundUp(slicing.mostElements(), 4)) {
  auto terms = int64_t(op.getUpdates().size());
  tilesPerChunk = std::max<int64_t>(std::min(kRowsPerScale, kMostTerms / terms) / extent.rows, 1);
  fineScale = 0x1p30 / double(tilesPerChunk * extent.rows * terms);
}

Value FixedPointSlice::rounded(Value x) {
  Value bits = b.map(MapKind::Bitcast, b.map(MapKind::Add, {x, number(kRounder)}), i32);
  return b.map(MapKind::Sub, bits, std::bit_cast<int32_t>(kRounder));
}

// The bits of a bound on the sum of magnitudes in a column: the largest lane's, for every lane.
// Bits are ordered like integers, with infinity and NaN above the rest.
Value FixedPointSlice::magnitudeOf(Value first, Value end) {
  Value sums = overTiles(first, end, b.spread(number(0), extent), [&](Value, ValueRange carried) {
                 Value sum = carried.front();
                 for (Value updates : op.getUpdates())
                   sum = b.map(MapKind::Add,
                               {sum, b.map(MapKind::Abs, evaluator.columnsOf(updates, columns))});
                 return SmallVector<Value>{sum};
               }).front();
  auto fold = [&](nn::ReduceKind kind, Value tile) -> Value {
    Type type = tile::typeFor({kUniform, region.sizes.threads}, tile::elementOf(tile.getType()));
    return tile::FoldOp::create(b.innermost(), b.loc, type, kind, tile, nullptr);
  };
  int64_t lanes = slicing.columns == 1 ? region.sizes.threads : extent.rows;
  if (slicing.columns == 1)
    sums = fold(nn::ReduceKind::Sum, sums);
  Value bounds = b.map(MapKind::Mul, {sums, number(double(std::max(lanes, kLeastLanes)))});
  Value bits = b.map(MapKind::And, b.map(MapKind::Bitcast, bounds, i32), INT32_MAX);
  Value largest = tile::ReduceOp::create(b.innermost(), b.loc, i32, nn::ReduceKind::Max,
                                         fold(nn::ReduceKind::Max, bits));
  return b.map(MapKind::Max, largest, std::bit_cast<int32_t>(kLeastMagnitude));
}

void FixedPointSlice::tally(Value slice, Value scale, Value valid) {
  for (auto [updates, indices] : llvm::zip(op.getUpdates(), op.getIndices())) {
    auto [row, mask] = rowsNamedBy(indices, valid);
    Value place = b.times(row, slicing.columns);
    if (slicing.columns > 1)
      place = b.add(place, b.iota({kUniform, slicing.columns}));

    auto add = [&, mask](Value word, int64_t offset) {
      tile::TallyOp::create(b.innermost(), b.loc, b.spread(word, extent), slice,
                            b.add(place, b.integer(offset)), mask);
    };
    Value scaled = b.map(MapKind::Mul, {evaluator.columnsOf(updates, columns), scale});
    Value coarse = rounded(scaled);
    add(coarse, 0);
    if (slicing.words == 2) {
      Value rest = b.map(MapKind::Sub, {scaled, b.map(MapKind::Cast, coarse, f32)});
      add(rounded(b.map(MapKind::Mul, {rest, number(fineScale)})), plane);
    }
  }
}

// Each element has the same thread in every chunk.
void FixedPointSlice::addToPartial(Value slice, Value unit, Value isLater) {
  constexpr int64_t kPerThread = 4;
  tile::Extent piece{kPerThread * region.sizes.threads, kUniform};
  Value count = b.times(rowCount, slicing.columns);
  b.loop(b.integer(0), count, b.integer(piece.rows), {}, [&](Value first, ValueRange) {
    Value wanted = b.add(first, b.iota(piece)), valid = b.map(MapKind::Lt, {wanted, count});
    Value element = b.map(MapKind::Min, wanted, plane - 1);
    auto word = [&](int64_t offset) {
      Value place = b.add(element, b.integer(offset));
      Value bits = tile::GatherOp::create(b.innermost(), b.loc, place.getType(), slice, place);
      return b.map(MapKind::Cast, bits, f32);
    };
    Value sum = word(0);
    if (slicing.words == 2)
      sum = b.map(MapKind::Add, {sum, b.map(MapKind::Mul, {word(plane), number(1 / fineScale)})});

    Index inSlice = accesses.variable(element, plane);
    Index position = accesses.variable(part) * Scratch::partStride(op) +
                     (accesses.variable(firstRow) + inSlice / slicing.columns) * slicing.width +
                     firstColumn + inSlice % slicing.columns;
    Address partials = kernel.scratch.of(op);
    Value earlier = accesses.load(partials, position, f32, b.both(valid, isLater));
    accesses.store(b.map(MapKind::Add, {earlier, b.map(MapKind::Mul, {sum, unit})}), partials,
                   position, valid);
    return SmallVector<Value>();
  });
}

void FixedPointSlice::emit() {
  Value step = b.times(item.parts, tilesPerChunk);
  auto addChunk = [&](Value first, ValueRange largest) -> SmallVector<Value> {
    Value end = b.map(MapKind::Min, {b.add(first, step), item.rowTiles});
    Value magnitude = magnitudeOf(first, end);
    Value unit =
        b.map(MapKind::Mul, {b.map(MapKind::Bitcast, magnitude, f32), number(1 / kFullWord)});
    Value scale = b.map(MapKind::Div, {number(1), unit});

    Value zeros = b.spread(b.integer(0), {1, plane * slicing.words});
    Value slice = tile::StageOp::create(b.innermost(), b.loc,
                                        stagedType(kernel.device, zeros.getType(), false), zeros,
                                        false, nullptr);
    overTiles(first, end, {}, [&](Value valid, ValueRange) {
      tally(slice, scale, valid);
      return SmallVector<Value>();
    });
    addToPartial(slice, unit, b.map(MapKind::Ne, {first, part}));
    return {b.map(MapKind::Max, {largest.front(), magnitude})};
  };
  // With no rows, one chunk still writes zeros.
  Value largest =
      b.loop(part, b.map(MapKind::Max, item.rowTiles, 1), step, b.integer(0), addChunk).front();
  if (region.checked.contains(op))
    accesses.store(largest, kernel.scratch.magnitudesOf(region), accesses.variable(item.number));
}

} // namespace

void addInFixedPoint(const Slice &slice) { FixedPointSlice(slice).emit(); }

} // namespace nnc::fusion
