// A scatter adds to its table in place, but CSE has given all scatters of one shape the same zeros.

#include "passes/prepare/Passes.h"

#include "dialects/nn/Ops.h"

namespace nnc {
#define GEN_PASS_DEF_UNSHARETABLESPASS
#include "passes/prepare/Passes.h.inc"

namespace {

struct UnshareTablesPass : impl::UnshareTablesPassBase<UnshareTablesPass> {
  void runOnOperation() override {
    for (Operation &op : *getOperation().getBody())
      if (isa<nn::ScatterOp, nn::BinOp>(op) && !op.getOperand(0).hasOneUse())
        op.setOperand(0, OpBuilder(&op).clone(*op.getOperand(0).getDefiningOp())->getResult(0));
  }
};

} // namespace
} // namespace nnc
