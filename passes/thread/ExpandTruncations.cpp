// Rounds f32 to 16 bits, to nearest even, for devices with no instruction that does.
// Needs: thread code. Leaves: integer arithmetic and a bitcast from i16 in place of `arith.truncf`.

#include "passes/thread/Passes.h"

namespace nnc {

#define GEN_PASS_DEF_EXPANDTRUNCATIONSPASS
#include "passes/thread/Passes.h.inc"

namespace {

using thread::Number;

constexpr int kInfinityBits = 0x7f800000;

/// `bits` / 2^count, to nearest even.
Number dropBits(Number bits, int count) {
  Number lastKept = (bits >> count) & 1;
  return (bits + ((1 << (count - 1)) - 1) + lastKept) >> count;
}

/// The bits of the f16 nearest to the float with these bits, which has no sign.
Number halfMagnitude(Number bits) {
  constexpr int kExtraBias = (127 - 15) << 23, kLeastNormal = kExtraBias + (1 << 23);
  Number normal = minimum(dropBits(bits - kExtraBias, 13), bits.constant(0x7c00));
  Number subnormal = round(bits.floatFromBits() * 0x1p24).toInteger();
  return select(bits < kLeastNormal, subnormal, normal);
}

Number narrowBits(Number x, Type narrow) {
  Number bits = x.bits();
  Number magnitude = bits & 0x7fffffff;
  Number rounded = narrow.isF16() ? halfMagnitude(magnitude) : dropBits(magnitude, 16);
  rounded = select(magnitude > kInfinityBits, 0x7fff, rounded);
  return rounded | ((bits >> 16) & 0x8000);
}

struct ExpandTruncationsPass : impl::ExpandTruncationsPassBase<ExpandTruncationsPass> {
  void runOnOperation() override {
    expandTruncations(getOperation(), Float16Type::get(&getContext()));
    expandTruncations(getOperation(), BFloat16Type::get(&getContext()));
  }
};

} // namespace

void expandTruncations(Operation *root, Type narrow) {
  root->walk([&](arith::TruncFOp op) {
    if (getElementTypeOrSelf(op.getType()) != narrow)
      return;
    ImplicitLocOpBuilder builder(op.getLoc(), op);
    Number bits =
        narrowBits({builder, op.getIn()}, narrow).convert<arith::TruncIOp>(builder.getI16Type());
    op.replaceAllUsesWith(bits.convert<arith::BitcastOp>(narrow).value());
    op.erase();
  });
}

} // namespace nnc
