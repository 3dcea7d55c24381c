// Expands nn.grad in program order, so a higher derivative differentiates plain ops.

#include "passes/graph/Differentiate.h"
#include "passes/graph/Passes.h"

namespace nnc {
#define GEN_PASS_DEF_EXPANDGRADIENTSPASS
#include "passes/graph/Passes.h.inc"

namespace {

LogicalResult expandGradient(nn::GradOp op) {
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  SmallVector<Seed> seeds;
  for (auto [value, seed] : llvm::zip(op.getValues(), op.getSeeds()))
    seeds.push_back({value, {nn::Expr(builder, seed)}});
  FailureOr<SmallVector<nn::Expr>> gradients = differentiate(builder, seeds, op.getSources());
  if (failed(gradients))
    return failure();
  for (auto [result, gradient] : llvm::zip(op.getGradients(), *gradients))
    result.replaceAllUsesWith(orZeros(builder, gradient, nn::typeOf(result).getShape()).value());
  op.erase();
  return success();
}

struct ExpandGradientsPass : impl::ExpandGradientsPassBase<ExpandGradientsPass> {
  void runOnOperation() override {
    auto visit = [](nn::GradOp op) { return WalkResult(expandGradient(op)); };
    if (getOperation().walk(visit).wasInterrupted())
      signalPassFailure();
  }
};

} // namespace
} // namespace nnc
