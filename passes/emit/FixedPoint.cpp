#include "passes/emit/FixedPoint.h"

#include "passes/schedule/Storage.h"

namespace nnc::fusion {
using nn::MapKind;

Value real(TileBuilder &b, double value) {
  return b.constant(b.innermost().getF32FloatAttr(float(value)));
}

Value powerOfTwo(TileBuilder &b, Value exponent) {
  Value biased = b.add(exponent, b.integer(kExponentBias));
  return b.map(MapKind::Bitcast, b.map(MapKind::ShiftLeft, biased, kFractionBits),
               b.innermost().getF32Type());
}

Value roundingError(TileBuilder &b, Value units) {
  Value rest = b.map(MapKind::Sub, {units, b.map(MapKind::Round, units)});
  Value hasFraction = b.map(MapKind::Lt, {b.map(MapKind::Abs, units), real(b, 0x1p23)});
  return b.map(MapKind::Select, {hasFraction, rest, real(b, 0)});
}

Value toShared(KernelContext &kernel, Value row) {
  return tile::ToSharedOp::create(kernel.b.innermost(), kernel.b.loc,
                                  sharedTypeFor(kernel.device, row.getType(), false), row, false,
                                  nullptr);
}

Value sharedZeros(KernelContext &kernel, int64_t words) {
  return toShared(kernel, kernel.b.broadcast(kernel.b.integer(0), {1, words}));
}

Value wordsAt(TileBuilder &b, Value row, Value columns) {
  return tile::GatherOp::create(b.innermost(), b.loc, columns.getType(), row, columns);
}

Value overThreads(TileBuilder &b, nn::ReduceKind kind, Value tile, int64_t threads) {
  Type type = tile::typeFor({tile::kUniform, threads}, tile::elementOf(tile.getType()));
  return tile::FoldOp::create(b.innermost(), b.loc, type, kind, tile, nullptr);
}

Value overAll(TileBuilder &b, nn::ReduceKind kind, Value tile, int64_t threads) {
  return tile::ReduceOp::create(b.innermost(), b.loc, tile::elementOf(tile.getType()), kind,
                                overThreads(b, kind, tile, threads));
}

} // namespace nnc::fusion
