// A gradient is a sum over rows, times a number that is known only later. Judging the two apart
// lets the kernel that makes the sum raise the flag, so the optimizer needs no pass of its own over
// the gradients.

#include "dialects/nn/Evaluate.h"
#include "dialects/nn/Expr.h"
#include "passes/graph/FloatBits.h"
#include "passes/graph/Passes.h"

#include "llvm/ADT/SetVector.h"

namespace nnc {
#define GEN_PASS_DEF_HOISTFINITECHECKSPASS
#include "passes/graph/Passes.h.inc"

using namespace nn;
namespace {

bool isSum(Value value) { return isa_and_present<ContractOp, ReduceOp>(value.getDefiningOp()); }

// Whether the result of `op` is finite if its operands are, short of an overflow.
bool isJudgedByOperands(Operation *op) {
  auto map = dyn_cast<MapOp>(op);
  if (!map)
    return op->hasTrait<View>();
  if (map.getKind() != MapKind::Mul)
    return llvm::is_contained({MapKind::Add, MapKind::Sub, MapKind::Neg}, map.getKind());
  if (typeOf(map).getRank() == 0)
    return llvm::any_of(map.getInputs(), isSum);
  return llvm::any_of(map.getInputs(), [](Value input) { return bool(repeatedScalar(input)); });
}

void hoist(AllFiniteOp check) {
  ImplicitLocOpBuilder builder(check.getLoc(), check);
  Expr finite = scalar(builder, builder.getI1Type(), 1);
  SmallVector<Value> tensors;
  SetVector<Value> pending(llvm::from_range, check.getInputs());
  for (size_t next = 0; next < pending.size(); ++next) {
    Value value = pending[next];
    if (Operation *op = value.getDefiningOp(); isJudgedByOperands(op))
      pending.insert_range(op->getOperands());
    else if (typeOf(value).getRank() == 0 && !isSum(value))
      finite = finite & isFinite({builder, value});
    else
      tensors.push_back(value);
  }
  if (!tensors.empty())
    finite = finite & Expr(builder, AllFiniteOp::create(builder, check.getType(), tensors));
  check.replaceAllUsesWith(finite.value());
  check.erase();
}

struct HoistFiniteChecksPass : impl::HoistFiniteChecksPassBase<HoistFiniteChecksPass> {
  void runOnOperation() override { getOperation().walk(hoist); }
};

} // namespace
} // namespace nnc
