// A GPU holds the slice in shared memory:
//
//     for each chunk of the item's tiles
//       unit = the power of two with which the chunk's magnitudes will fill a limb, by its first
//       tile slice = 0; slice[index] += round(update / unit), in no order, and sum the magnitudes
//       if they overflowed the limb or left it mostly empty, do that again with the right unit
//       the item's partial += slice * unit
//       while the unit is too coarse for a typical update, as it is beside an outlier
//         do the same with a finer unit, for what rounding has left of each update
//
// Integers have the same sum in any order, so a run repeats bit for bit. A chunk has a fixed
// length, so the unit does not get coarser as the batch grows.

#include "passes/emit/FixedPoint.h"
#include "passes/emit/Partials.h"
#include "passes/emit/Slices.h"

#include <bit>
#include <cmath>

namespace nnc::fusion {
namespace {
using nn::MapKind;
using tile::kUniform;

constexpr int64_t kMostTerms = int64_t{1} << 22;
/// Added to a float of at most 2^22, this leaves the nearest integer in the low bits. That is
/// several times faster than a conversion.
constexpr float kRounder = 0x1.8p23F;
/// A limb is filled by no fewer lanes than this, so a term stays below 2^22.
constexpr int64_t kLeastLanes = 512;

/// A typical update that is worth fewer bits gets more passes, until it has twice as many.
constexpr int kLeastBits = 8;
/// A guessed unit may be this much coarser than it need be.
constexpr int kMostWastedBits = 2;

/// The bits of two floats that describe a chunk's updates.
struct Survey {
  /// No less than the sum of the magnitudes in a column.
  Value bound;
  /// A mean of the magnitudes that are not 0, in which the small ones count most.
  Value typical;
};

class FixedPointSlice : Slice {
public:
  explicit FixedPointSlice(const Slice &slice);
  void emit();

private:
  Value roundedProduct(Value x, Value factor);
  Value roughInverseRoot(Value x);
  Value overThreads(nn::ReduceKind kind, Value tile) {
    return fusion::overThreads(b, kind, tile, group.tiling.threads);
  }
  Value overAll(nn::ReduceKind kind, Value tile) {
    return fusion::overAll(b, kind, tile, group.tiling.threads);
  }
  Value bitsOf(Value x) { return b.map(MapKind::And, b.map(MapKind::Bitcast, x, i32), INT32_MAX); }
  /// For each element of the current tile, the sum over its updates.
  Value magnitudes();
  Value boundOf(Value sums);
  Value guessBound(Value first, Value end);
  Survey addAndSurvey(Value slice, Value first, Value end, Value scale);
  Value countFinerPasses(const Survey &updates, Value exponent);
  Value emptySlice() { return sharedZeros(kernel, plane * slicing.limbs); }
  void addUpdates(Value slice, Value valid, Value scale, function_ref<Value(Value)> partOf);
  void addToPartial(Value slice, Value unit, Value isLater, Value rows);
  Value addChunk(Value first, Value end);

  tile::Extent extent;
  int64_t tilesPerChunk;
  /// The elements from the slice's first limbs to its second ones.
  int64_t plane;
  /// A limb counts what the one before it left, in 2^fineBits parts of that one's unit.
  int64_t fineBits;
  double fineScale;
};

FixedPointSlice::FixedPointSlice(const Slice &slice)
    : Slice(slice), extent{group.tiling.tileRows, slicing.columns > 1 ? slicing.columns : kUniform},
      plane(roundUp(slicing.mostElements(), 4)) {
  auto terms = int64_t(op.getUpdates().size());
  tilesPerChunk = std::max<int64_t>(std::min(kRowsPerScale, kMostTerms / terms) / extent.rows, 1);
  fineBits = 30 - llvm::Log2_64_Ceil(tilesPerChunk * extent.rows * terms);
  fineScale = std::exp2(fineBits);
}

Value FixedPointSlice::roundedProduct(Value x, Value factor) {
  Value raised = b.map(MapKind::MultiplyAdd, {x, factor, real(b, kRounder)});
  return b.map(MapKind::Sub, b.map(MapKind::Bitcast, raised, i32),
               std::bit_cast<int32_t>(kRounder));
}

// Halving and negating the exponent is right to within a tenth, and finite for 0.
Value FixedPointSlice::roughInverseRoot(Value x) {
  Value half = b.map(MapKind::ShiftRight, b.map(MapKind::Bitcast, x, i32), 1);
  Value bits = b.map(MapKind::Sub, {b.integer(3 * kExponentBias << (kFractionBits - 1)), half});
  return b.map(MapKind::Bitcast, bits, f32);
}

Value FixedPointSlice::magnitudes() {
  Value size;
  for (Value updates : op.getUpdates()) {
    Value term = b.map(MapKind::Abs, evaluator.columnsOf(updates, columns));
    size = size ? b.map(MapKind::Add, {size, term}) : term;
  }
  return b.broadcast(size, extent);
}

// The largest sum of any lane, times the lanes.
Value FixedPointSlice::boundOf(Value sums) {
  int64_t lanes = slicing.columns == 1 ? group.tiling.threads : extent.rows;
  if (slicing.columns == 1)
    sums = overThreads(nn::ReduceKind::Sum, sums);
  // Rounding adds up to half a unit a term.
  double factor = double(std::max(lanes, kLeastLanes)) * (1 + 0x1p-7);
  Value bound = bitsOf(b.map(MapKind::Mul, {overAll(nn::ReduceKind::Max, sums), real(b, factor)}));
  return b.map(MapKind::Max, bound, std::bit_cast<int32_t>(kLeastMagnitude));
}

// A lane's sum will be about the mean of the first tile for each tile, plus a few large terms.
Value FixedPointSlice::guessBound(Value first, Value end) {
  Value next = b.map(MapKind::Min, {b.add(first, b.integer(1)), end});
  Value sizes = overTiles(
                    first, next, b.broadcast(real(b, 0), extent),
                    [&](Value, ValueRange) { return SmallVector<Value>{magnitudes()}; }, 1)
                    .front();
  Value left = b.map(MapKind::Sub, {b.add(end, item.parts), b.add(first, b.integer(1))});
  Value tiles = b.map(MapKind::Cast, b.map(MapKind::UnsignedDiv, {left, item.parts}), f32);
  Value bound = b.map(MapKind::Bitcast, boundOf(sizes), f32);
  double lanesPerRow = std::max(1.0, double(kLeastLanes) / double(extent.rows));
  Value usual = b.map(MapKind::Mul, {overAll(nn::ReduceKind::Sum, sizes),
                                     real(b, 2 * lanesPerRow / double(slicing.columns))});
  Value likely =
      b.map(MapKind::MultiplyAdd, {usual, tiles, b.map(MapKind::Mul, {bound, real(b, 4)})});
  Value most = b.map(MapKind::Mul, {bound, b.map(MapKind::Max, {tiles, real(b, 1)})});
  return bitsOf(b.map(MapKind::Min, {likely, most}));
}

// The typical size comes from the mean inverse square root.
Survey FixedPointSlice::addAndSurvey(Value slice, Value first, Value end, Value scale) {
  Value zeros = b.broadcast(real(b, 0), extent);
  Value none = b.broadcast(real(b, 0), {kUniform, group.tiling.threads});
  auto addTile = [&](Value valid, ValueRange carried) {
    addUpdates(slice, valid, scale, std::identity());
    Value size = magnitudes();
    Value counts = b.map(MapKind::Cast, b.map(MapKind::Gt, {size, real(b, kLeastMagnitude)}), f32);
    Value roots = b.map(MapKind::Mul, {counts, roughInverseRoot(size)});
    return SmallVector<Value>{
        b.map(MapKind::Add, {carried[0], size}),
        b.map(MapKind::Add, {carried[1], overThreads(nn::ReduceKind::Sum, counts)}),
        b.map(MapKind::Add, {carried[2], overThreads(nn::ReduceKind::Sum, roots)})};
  };
  ValueRange totals = overTiles(first, end, {zeros, none, none}, addTile);
  // With nothing to count, this is NaN, which no unit is too coarse for.
  Value root = b.map(MapKind::Div, {overAll(nn::ReduceKind::Sum, totals[1]),
                                    overAll(nn::ReduceKind::Sum, totals[2])});
  return {boundOf(totals[0]), bitsOf(b.map(MapKind::Mul, {root, root}))};
}

Value FixedPointSlice::countFinerPasses(const Survey &updates, Value exponent) {
  Value typical = b.map(MapKind::ShiftRight, updates.typical, kFractionBits);
  Value bits = b.map(MapKind::Sub, {b.map(MapKind::Sub, typical, kExponentBias), exponent});
  Value passes = b.ceilDiv(b.map(MapKind::Sub, {b.integer(int64_t{2} * kLeastBits), bits}),
                           slicing.limbs * fineBits);
  Value isFinite = b.map(MapKind::Lt, updates.bound, kInfinityBits);
  // A unit must stay a normal number.
  Value mostPasses = b.map(MapKind::UnsignedDiv, b.add(exponent, b.integer(kExponentBias - 1)),
                           slicing.limbs * fineBits);
  return b.map(MapKind::Select, {b.both(isFinite, b.map(MapKind::Lt, bits, kLeastBits)),
                                 b.map(MapKind::Min, {passes, mostPasses}), b.integer(0)});
}

// Adds `partOf(update) * scale` for each update of the current tile.
void FixedPointSlice::addUpdates(Value slice, Value valid, Value scale,
                                 function_ref<Value(Value)> partOf) {
  // All loads come before the first addition, which a driver moves none over.
  auto terms = llvm::map_to_vector(op.getUpdates(), [&](Value updates) {
    return partOf(evaluator.columnsOf(updates, columns));
  });
  for (auto [term, indices] : llvm::zip(terms, op.getIndices())) {
    auto [row, mask] = rowsNamedBy(indices, valid);
    Value place = b.times(row, slicing.columns);
    if (slicing.columns > 1)
      place = b.add(place, b.iota({kUniform, slicing.columns}));

    auto add = [&, mask](Value limb, int64_t offset) {
      tile::SharedAtomicAddOp::create(b.innermost(), b.loc, Type(), b.broadcast(limb, extent),
                                      slice, b.add(place, b.integer(offset)), mask);
    };
    Value coarse = roundedProduct(term, scale);
    add(coarse, 0);
    if (slicing.limbs == 2) {
      Value taken = b.map(MapKind::Neg, b.map(MapKind::Cast, coarse, f32));
      add(roundedProduct(b.map(MapKind::MultiplyAdd, {term, scale, taken}), real(b, fineScale)),
          plane);
    }
  }
}

// An element has the same thread in every chunk, so reading its partial back needs no barrier.
void FixedPointSlice::addToPartial(Value slice, Value unit, Value isLater, Value rows) {
  constexpr int64_t kPerThread = 4;
  tile::Extent piece{kPerThread * group.tiling.threads, kUniform};
  Value count = b.times(rows, slicing.columns);
  b.loop(b.integer(0), count, b.integer(piece.rows), {},
         [&](Value first, ValueRange) {
           Value wanted = b.add(first, b.iota(piece)), valid = b.map(MapKind::Lt, {wanted, count});
           Value element = b.map(MapKind::Min, wanted, plane - 1);
           auto limb = [&](int64_t offset) {
             return b.map(MapKind::Cast, wordsAt(b, slice, b.add(element, b.integer(offset))), f32);
           };
           Value sum = limb(0);
           if (slicing.limbs == 2)
             sum = b.map(MapKind::MultiplyAdd, {limb(plane), real(b, 1 / fineScale), sum});

           Index inSlice = accesses.variable(element, plane);
           Index position =
               accesses.variable(part) * Scratch::partStride(op) +
               (accesses.variable(firstRow) + inSlice / slicing.columns) * slicing.width +
               firstColumn + inSlice % slicing.columns;
           Address partials = kernel.scratch.of(op);
           Value earlier = accesses.load(partials, position, f32, b.both(valid, isLater));
           accesses.store(b.map(MapKind::MultiplyAdd, {sum, unit, earlier}), partials, position,
                          valid);
           return SmallVector<Value>();
         },
         {.trips = ceilDiv(plane, piece.rows)});
}

// Gives the chunk's bound. Units are powers of two, so what a pass leaves of an update is exact.
Value FixedPointSlice::addChunk(Value first, Value end) {
  auto exponentFor = [&](Value bound) {
    return b.map(MapKind::Sub, b.map(MapKind::ShiftRight, bound, kFractionBits),
                 kExponentBias + 30);
  };
  auto inverse = [&](Value of) { return powerOfTwo(b, b.map(MapKind::Neg, of)); };
  Value guess = exponentFor(guessBound(first, end)), slice = emptySlice();
  Survey updates = addAndSurvey(slice, first, end, inverse(guess));
  Value wasted = b.map(MapKind::Sub, {guess, exponentFor(updates.bound)});
  Value suits = b.both(b.map(MapKind::Ge, wasted, 0), b.map(MapKind::Le, wasted, kMostWastedBits));
  Value exponent = b.map(MapKind::Select, {suits, guess, exponentFor(updates.bound)});
  auto unitOf = [&](Value of) {
    return b.map(MapKind::Select, {b.map(MapKind::Lt, updates.bound, kInfinityBits),
                                   powerOfTwo(b, of), b.map(MapKind::Bitcast, updates.bound, f32)});
  };
  Value isLater = b.map(MapKind::Ne, {first, part});
  addToPartial(slice, unitOf(exponent), isLater,
               b.map(MapKind::Select, {suits, rowCount, b.integer(0)}));

  // Pass 0 takes the place of a bad guess.
  auto addAgain = [&](Value pass, ValueRange) {
    Value finer = b.map(MapKind::Sub, {exponent, b.times(pass, slicing.limbs * fineBits)});
    Value lastScale = inverse(b.add(finer, b.integer(fineBits)));
    Value isFirst = b.map(MapKind::Eq, pass, 0);
    auto restOf = [&](Value update) {
      Value units = b.map(MapKind::Mul, {update, lastScale});
      return b.map(MapKind::Select, {isFirst, units, roundingError(b, units)});
    };
    Value again = emptySlice();
    overTiles(
        first, end, {},
        [&](Value valid, ValueRange) {
          addUpdates(again, valid, real(b, fineScale), restOf);
          return SmallVector<Value>();
        },
        0);
    addToPartial(again, unitOf(finer), b.map(MapKind::Or, {isLater, b.map(MapKind::Not, isFirst)}),
                 rowCount);
    return SmallVector<Value>();
  };
  b.loop(b.map(MapKind::Cast, suits, i32), b.add(countFinerPasses(updates, exponent), b.integer(1)),
         b.integer(1), {}, addAgain, {.trips = 0});
  return updates.bound;
}

void FixedPointSlice::emit() {
  Value step = b.times(item.parts, tilesPerChunk);
  auto next = [&](Value first, ValueRange largest) -> SmallVector<Value> {
    Value end = b.map(MapKind::Min, {b.add(first, step), item.rowTiles});
    return {b.map(MapKind::Max, {largest.front(), addChunk(first, end)})};
  };
  // With no rows, one chunk still writes zeros.
  Value largest =
      b.loop(part, b.map(MapKind::Max, item.rowTiles, 1), step, b.integer(0), next).front();
  if (group.checked.contains(op))
    storeMagnitude(kernel, group, largest, item.number, item.parts);
}

} // namespace

void addInFixedPoint(const Slice &slice) { FixedPointSlice(slice).emit(); }

} // namespace nnc::fusion
