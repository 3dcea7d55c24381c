#include "dialects/nn/Ops.h"
#include "passes/graph/Passes.h"

namespace nnc {
#define GEN_PASS_DEF_NARROWPASS
#include "passes/graph/Passes.h.inc"

namespace {

struct NarrowPass : impl::NarrowPassBase<NarrowPass> {
  using Base::Base;

  void runOnOperation() override {
    OpBuilder builder(&getContext());
    getOperation().walk([&](nn::ContractOp contract) {
      contract.setTf32(precision == "tf32");
      if (precision != "f16" && precision != "bf16")
        return;
      Type narrow = precision == "f16" ? builder.getF16Type() : builder.getBF16Type();
      builder.setInsertionPoint(contract);
      for (OpOperand &operand : contract->getOpOperands())
        operand.set(nn::MapOp::create(builder, contract.getLoc(),
                                      nn::typeOf(operand.get()).clone(narrow), nn::MapKind::Narrow,
                                      operand.get()));
    });
  }
};

} // namespace
} // namespace nnc
