// Gives `grad` the kernels of `train`, which differ only in checking their sums.

#include "passes/prepare/Passes.h"

#include "dialects/nn/Globals.h"
#include "dialects/plan/Ops.h"
#include "passes/analysis/Operands.h"

namespace nnc {
#define GEN_PASS_DEF_CHECKGRADIENTSPASS
#include "passes/prepare/Passes.h.inc"

namespace {

struct CheckGradientsPass : impl::CheckGradientsPassBase<CheckGradientsPass> {
  void runOnOperation() override {
    nn::Globals globals(getOperation());
    SmallVector<Value> gradients;
    getOperation().walk([&](nn::WriteOp write) {
      if (globals.lookup(write.getGlobal()).getRole() == nn::Role::Gradient)
        gradients.push_back(write.getValue());
    });
    walkOperands(gradients, [&](Value value) {
      Operation *op = value.getDefiningOp();
      if (isAccumulation(op) && !shapeOf(value).empty() &&
          nn::typeOf(value).getElementType().isF32())
        plan::dialectOf(op).getCheckedAttrHelper().setAttr(op, UnitAttr::get(&getContext()));
      return isa<nn::MapOp>(op) || isView(op);
    });
  }
};

} // namespace
} // namespace nnc
