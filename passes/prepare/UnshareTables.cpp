// A scatter adds to its table in place, but CSE has given all scatters of one shape the same zeros.

#include "passes/prepare/Passes.h"

#include "dialects/nn/Ops.h"

namespace nnc {
#define GEN_PASS_DEF_UNSHARETABLESPASS
#include "passes/prepare/Passes.h.inc"

namespace {

struct UnshareTablesPass : impl::UnshareTablesPassBase<UnshareTablesPass> {
  void runOnOperation() override {
    for (nn::ScatterOp scatter : getOperation().getOps<nn::ScatterOp>())
      if (Value table = scatter.getTable(); !table.hasOneUse())
        scatter.getTableMutable().assign(
            OpBuilder(scatter).clone(*table.getDefiningOp())->getResult(0));
  }
};

} // namespace
} // namespace nnc
