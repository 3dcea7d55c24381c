// docs/bundle.md defines the stored types. Hosts convert weights by the same formulas.
#pragma once

#include "dialects/nn/Expr.h"
#include "passes/analysis/Decoding.h"

namespace nnc::nn {

class StoredFormat {
public:
  StoredFormat(StringRef name, MLIRContext *context)
      : narrow(name == "f16"    ? Type(Float16Type::get(context))
               : name == "bf16" ? BFloat16Type::get(context)
                                : Type()),
        bits(name == "i4" ? 4 : 8), zero(1 << (bits - 1)) {}

  /// `scales` is null for floats.
  struct Stored {
    Expr elements, scales;
  };

  Expr round(Expr weight) const {
    if (narrow)
      return convert(convert(weight, narrow), weight.element());
    auto [levels, scales] = quantize(weight);
    return ungrouped(scaled(levels, scales), weight.shape());
  }

  Stored encode(Expr weight) const {
    if (narrow)
      return {convert(weight, narrow), {}};
    ImplicitLocOpBuilder &builder = weight.builder();
    auto [levels, scales] = quantize(weight);
    Expr codes = convert(levels, builder.getI32Type()) + zero;
    if (bits == 4)
      codes = slice(codes, 1, 0, kGroup / 2, 2) | (slice(codes, 1, 1, kGroup / 2, 2) << 4);
    return {convert(codes, builder.getIntegerType(8, false)), scales};
  }

  Expr decode(Stored stored, ArrayRef<int64_t> shape) const {
    ImplicitLocOpBuilder &builder = stored.elements.builder();
    auto marked = [](Expr floats) {
      markDecoding(floats.value().getDefiningOp());
      return floats;
    };
    if (narrow)
      return marked(convert(stored.elements, builder.getF32Type()));
    Expr codes = convert(stored.elements, builder.getI32Type());
    if (int64_t groups = codes.shape().front(); bits == 4)
      codes =
          reshape((broadcast(codes, {groups, kGroup / 2, 2}, {0, 1}) >> iota(builder, 2) * 4) & 15,
                  {groups, kGroup});
    Expr levels = convert(codes - zero, builder.getF32Type());
    return ungrouped(marked(scaled(levels, stored.scales)), shape);
  }

private:
  /// The elements that share a scale.
  static constexpr int64_t kGroup = 64;

  /// Whole numbers as [groups, kGroup], and their scales.
  std::pair<Expr, Expr> quantize(Expr weight) const {
    Expr groups = inBlocks(reshape(weight, weight.type().getNumElements()), 0, kGroup);
    Expr scales = reduce(ReduceKind::Max, map(MapKind::Abs, groups), 1) * (1 / (zero - 1));
    Expr divisors = select(scales > 0, scales, scales.scalar(1));
    return {map(MapKind::Round, groups / broadcast(divisors, groups.shape(), 0)), scales};
  }

  static Expr scaled(Expr levels, Expr scales) {
    return levels * broadcast(scales, levels.shape(), 0);
  }

  static Expr ungrouped(Expr groups, ArrayRef<int64_t> shape) {
    return reshape(outOfBlocks(groups, 0, llvm::product_of(shape)), shape);
  }

  /// Null for integers.
  Type narrow;
  int bits;
  /// The code of 0.
  double zero;
};

} // namespace nnc::nn
