// Replaces each elementary function with its formula from Functions.h.
// Needs: thread code. Leaves: only the `math` ops that are instructions of the device.

#include "passes/thread/Passes.h"

#include "llvm/ADT/TypeSwitch.h"

namespace nnc {

#define GEN_PASS_DEF_EXPANDMATHPASS
#include "passes/thread/Passes.h.inc"

namespace {

using thread::MathUnit;
using thread::Number;

std::optional<Number> expand(Operation *op, ImplicitLocOpBuilder &builder, MathUnit unit) {
  thread::Functions functions(unit);
  Number x(builder, op->getOperands().front()), y(builder, op->getOperands().back());
  return llvm::TypeSwitch<Operation *, std::optional<Number>>(op)
      .Case([&](math::Exp2Op) { return functions.exp2(x); })
      .Case([&](math::ExpOp) { return functions.exp(x); })
      .Case([&](math::ExpM1Op) { return functions.expm1(x); })
      .Case([&](math::Log2Op) { return functions.log2(x); })
      .Case([&](math::LogOp) { return functions.log(x); })
      .Case([&](math::Log1pOp) { return functions.log1p(x); })
      .Case([&](math::PowFOp) { return functions.pow(x, y); })
      .Case([&](math::RsqrtOp) { return functions.rsqrt(x); })
      .Case([&](math::TanhOp) { return functions.tanh(x); })
      .Case([&](math::ErfOp) { return functions.erf(x); })
      .Case([&](math::Atan2Op) { return atan2(x, y); })
      .Default([](Operation *) { return std::nullopt; });
}

struct ExpandMathPass : impl::ExpandMathPassBase<ExpandMathPass> {
  void runOnOperation() override {
    expandMath(getOperation(), thread::mathUnitOf(Device::of(getOperation())));
  }
};

} // namespace

void expandMath(Operation *root, MathUnit unit) {
  expandSines(root, unit);
  root->walk([&](Operation *op) {
    if (!isa<math::MathDialect>(op->getDialect()) ||
        (unit == MathUnit::Present && thread::isNative(op)))
      return;
    ImplicitLocOpBuilder builder(op->getLoc(), op);
    if (std::optional<Number> result = expand(op, builder, unit)) {
      op->getResult(0).replaceAllUsesWith(result->value());
      op->erase();
    }
  });
}

} // namespace nnc
