#include "compiler/Passes.h"

#include "compiler/Bundle.h"
#include "passes/schedule/Probe.h"
#include "passes/thread/Passes.h"

namespace nnc {

#define GEN_PASS_DEF_USEDEVICEPASS
#define GEN_PASS_DEF_PRINTCODEPASS
#define GEN_PASS_DEF_WRITEBUNDLEPASS
#include "compiler/Passes.h.inc"

namespace {

/// Attaches the device of the variant that the pass's option names, and calls `Derived::run`.
template <typename Derived, template <typename> typename Base>
struct VariantPass : Base<Derived> {
  using Base<Derived>::Base;

  void getDependentDialects(DialectRegistry &registry) const override {
    registerAllDialects(registry);
  }

  void runOnOperation() override {
    ModuleOp module = this->getOperation();
    auto [targetName, variantName] = StringRef(this->variant).split(':');
    const Target *target = findTarget(targetName);
    const Variant *variant = target ? target->findVariant(variantName) : nullptr;
    if (!variant) {
      emitError(module.getLoc()) << "there is no variant '" << this->variant << "'";
      return this->signalPassFailure();
    }
    variant->device.attachTo(module);
    if (failed(static_cast<Derived *>(this)->run(*target, {variant, "f32", module})))
      this->signalPassFailure();
  }
};

void expandMathFor(const Program &program) {
  expandMath(program.module, thread::mathUnitOf(program.variant->device));
}

struct UseDevicePass : VariantPass<UseDevicePass, impl::UseDevicePassBase> {
  using VariantPass::VariantPass;
  LogicalResult run(const Target &, const Program &) { return success(); }
};

struct PrintCodePass : VariantPass<PrintCodePass, impl::PrintCodePassBase> {
  using VariantPass::VariantPass;
  LogicalResult run(const Target &target, Program program) {
    expandMathFor(program);
    LogicalResult printed = target.printCode(program.module, *program.variant, llvm::outs());
    llvm::outs().flush();
    program.module.getBody()->clear();
    return printed;
  }
};

struct WriteBundlePass : VariantPass<WriteBundlePass, impl::WriteBundlePassBase> {
  using VariantPass::VariantPass;
  LogicalResult run(const Target &target, Program program) {
    addProbe(program.module, program.variant->device);
    expandMathFor(program);
    FailureOr<Bundle> bundle = makeBundle(Model{.name = "program"}, target, program);
    if (failed(bundle))
      return failure();
    if (llvm::Error error = writeBundle(*bundle, folder.getValue()))
      return emitError(program.module.getLoc()) << toString(std::move(error));
    return success();
  }
};

} // namespace
} // namespace nnc
