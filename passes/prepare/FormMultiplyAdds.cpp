// Fusion computes a map wherever it is needed, and every copy must give the same bits: `x - max(x)`
// is to be 0 at the peak. A back end that fused products with sums as it saw fit would decide anew
// in each copy. So it is decided here, once for each value, and no back end contracts.

#include "dialects/nn/Expr.h"
#include "passes/prepare/Passes.h"

namespace nnc {
#define GEN_PASS_DEF_FORMMULTIPLYADDSPASS
#include "passes/prepare/Passes.h.inc"

namespace {
using enum nn::MapKind;

// A second reader sees the rounded product, so the sum must too.
bool mayFuse(Value term) { return nn::isMap(term.getDefiningOp(), Mul) && term.hasOneUse(); }

void formMultiplyAdd(nn::MapOp sum) {
  unsigned side = mayFuse(sum.getOperand(1)) ? 1 : 0;
  if (!mayFuse(sum.getOperand(side)))
    return;
  Operation *product = sum.getOperand(side).getDefiningOp();
  ImplicitLocOpBuilder builder(sum.getLoc(), sum);
  nn::Expr a(builder, product->getOperand(0)), b(builder, product->getOperand(1));
  nn::Expr addend(builder, sum.getOperand(1 - side));
  if (sum.getKind() == Sub && side == 1)
    b = -b;
  else if (sum.getKind() == Sub)
    addend = -addend;
  sum.replaceAllUsesWith(nn::map(MultiplyAdd, {a, b, addend}).value());
  sum.erase();
  product->erase();
}

struct FormMultiplyAddsPass : impl::FormMultiplyAddsPassBase<FormMultiplyAddsPass> {
  void runOnOperation() override {
    for (nn::MapOp map : llvm::make_early_inc_range(getOperation().getOps<nn::MapOp>()))
      if (nn::isMap(map, {Add, Sub}) && nn::typeOf(map).getElementType().isF32())
        formMultiplyAdd(map);
  }
};

} // namespace
} // namespace nnc
