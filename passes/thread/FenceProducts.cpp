// For languages that cannot forbid contraction. A compiler would fuse a product with a sum in one
// copy of a value and not in another, so the product first passes through an integer op that
// changes no number. The same fence keeps `x - x` and `x * 0` from being taken for 0.

#include "passes/thread/Passes.h"
#include "passes/thread/ScalarCode.h"

namespace nnc {

#define GEN_PASS_DEF_FENCEPRODUCTSPASS
#include "passes/thread/Passes.h.inc"

namespace {

using thread::Number;

/// Changes one NaN into another, which is enough to keep a compiler from removing it.
Number fenced(Number x) { return x.bits().apply<arith::MinUIOp>(0xfffffffe).floatFromBits(); }

bool storesInArray(Operation *op) {
  auto store = dyn_cast<thread::StoreOp>(op);
  return store && isa<thread::SharedType>(store.getMemory().getType());
}

/// Whether a compiler can follow `product` into a sum.
bool mayReachSum(Value product, bool storesAreLocal) {
  SetVector<Value> copies;
  copies.insert(product);
  for (size_t next = 0; next < copies.size(); ++next) {
    for (OpOperand &use : copies[next].getUses()) {
      Operation *user = use.getOwner();
      if (isa<arith::AddFOp, arith::SubFOp, scf::ForOp, scf::YieldOp>(user) ||
          (isa<math::FmaOp>(user) && use.getOperandNumber() == 2) ||
          (storesAreLocal && storesInArray(user)))
        return true;
      if (isa<arith::NegFOp, arith::SelectOp>(user) ||
          isa<vector::VectorDialect>(user->getDialect()))
        copies.insert_range(user->getResults());
    }
  }
  return false;
}

/// `x * 0` as a difference, with the product's sign.
Number timesZero(Number x, Number zero) {
  Number sign = (x.bits() ^ zero.bits()).floatFromBits();
  return copySign(fenced(x) - x, sign);
}

std::optional<Number> withFences(Operation *op, ImplicitLocOpBuilder &builder,
                                 bool storesAreLocal) {
  Number a(builder, op->getOperand(0)), b(builder, op->getOperand(1));
  if (isa<arith::SubFOp>(op))
    return a.value() == b.value() ? std::optional(fenced(a) - a) : std::nullopt;
  auto isZero = [&](Number x) {
    return !isa<arith::DivFOp>(op) && matchPattern(x.value(), m_AnyZeroFloat());
  };
  if (isZero(a) || isZero(b)) {
    Number product = isZero(b) ? timesZero(a, b) : timesZero(b, a);
    return isa<math::FmaOp>(op) ? product + Number(builder, op->getOperand(2)) : product;
  }
  if (isa<math::FmaOp>(op) || !mayReachSum(op->getResult(0), storesAreLocal))
    return std::nullopt;
  return fenced({builder, builder.clone(*op)->getResult(0)});
}

struct FenceProductsPass : impl::FenceProductsPassBase<FenceProductsPass> {
  void runOnOperation() override {
    getOperation()->walk([](thread::KernelOp kernel) { fenceProducts(kernel); });
  }
};

} // namespace

void fenceProducts(thread::KernelOp kernel) {
  // What a lone thread stores, its compiler can forward to the loads.
  bool storesAreLocal = kernel.getThreads() == 1;
  kernel.walk([&](Operation *op) {
    if (!isa<arith::MulFOp, arith::DivFOp, arith::SubFOp, math::FmaOp>(op) ||
        isPackedMultiplyAdd(op))
      return;
    ImplicitLocOpBuilder builder(op->getLoc(), op);
    if (std::optional<Number> replacement = withFences(op, builder, storesAreLocal)) {
      op->getResult(0).replaceAllUsesWith(replacement->value());
      op->erase();
    }
  });
}

} // namespace nnc
