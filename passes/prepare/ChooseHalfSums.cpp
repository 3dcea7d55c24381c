// Packed f16 arithmetic has twice the rate of f32 and needs no conversions, but it has the range of
// f16. So it is only for a result that is about to be narrowed to that range anyway. Outputs and
// the gradients of weights, which may be far larger or smaller, are summed in f32.

#include "dialects/Device.h"
#include "dialects/nn/Expr.h"
#include "passes/prepare/Passes.h"

namespace nnc {
#define GEN_PASS_DEF_CHOOSEHALFSUMSPASS
#include "passes/prepare/Passes.h.inc"

namespace {
using enum nn::MapKind;

/// A product or a sigmoid may bring a number into the range of f16 from outside it.
bool keepsRange(Operation *op) {
  return op->hasTrait<nn::View>() || nn::isMap(op, {Add, Sub, Neg, Relu, Max, Select});
}

struct ChooseHalfSumsPass : impl::ChooseHalfSumsPassBase<ChooseHalfSumsPass> {
  void runOnOperation() override {
    nn::EntryOp entry = getOperation();
    if (!Device::of(entry).packedHalves)
      return;
    DenseSet<Operation *> narrowed;
    for (Operation &op : llvm::reverse(*entry.getBody())) {
      bool isNarrowed = llvm::all_of(op.getUsers(), [&](Operation *user) {
        return nn::isMap(user, Narrow) || (keepsRange(user) && narrowed.contains(user));
      });
      if (!isNarrowed || op.use_empty())
        continue;
      narrowed.insert(&op);
      if (auto matmul = dyn_cast<nn::MatmulOp>(op))
        matmul.setHalfSums(nn::typeOf(matmul.getLhs()).getElementType().isF16());
    }
  }
};

} // namespace
} // namespace nnc
