#include "targets/cpu/Cpu.h"

#include "targets/cpu/KernelTranslator.h"
#include "targets/llvm/CodeGen.h"

#include "llvm-c/Transforms/PassBuilder.h"
#include "llvm/IR/IntrinsicsX86.h"

namespace nnc::cpu {
namespace {

/// Translates a kernel whose workgroup is one thread.
class VectorTranslator : public KernelTranslator {
public:
  using KernelTranslator::KernelTranslator;

  FailureOr<llvm::Function *> run(thread::KernelOp kernel) {
    // Rounds to nearest and raises no exception, whatever the host has set. Subnormal results,
    // such as a moment that decays, become 0, because computing with them is many times slower.
    constexpr uint32_t kFloatMode = 0x9f80;

    llvm::Function *function = beginFunction(kSymbol);
    argument(kShared)->addAttr(llvm::Attribute::NoAlias);
    argument(kShared)->addAttr(
        llvm::Attribute::getWithAlignment(module.getContext(), llvm::Align(64)));
    llvm::Value *hostMode = builder.CreateAlloca(builder.getInt32Ty());
    llvm::Value *ownMode = builder.CreateAlloca(builder.getInt32Ty());
    builder.CreateStore(builder.getInt32(kFloatMode), ownMode);
    builder.CreateIntrinsic(llvm::Intrinsic::x86_sse_stmxcsr, {hostMode});
    builder.CreateIntrinsic(llvm::Intrinsic::x86_sse_ldmxcsr, {ownMode});
    if (failed(translateBody(kernel)))
      return failure();
    builder.CreateIntrinsic(llvm::Intrinsic::x86_sse_ldmxcsr, {hostMode});
    builder.CreateRetVoid();
    return function;
  }

private:
  LogicalResult translate(Operation *op) override {
    if (auto load = dyn_cast<thread::LoadLanesOp>(op))
      bind(load, loadLanes(load));
    else if (auto store = dyn_cast<thread::StoreLanesOp>(op))
      storeLanes(store);
    else
      return KernelTranslator::translate(op);
    return success();
  }

  llvm::Value *addressesOf(Value memory, Value index, llvm::Type *moved) {
    return builder.CreateGEP(moved->getScalarType(), lookup(memory), lookup(index));
  }

  llvm::Value *loadLanes(thread::LoadLanesOp op) {
    llvm::Type *type = convert(op.getType());
    llvm::Value *address = addressesOf(op.getMemory(), op.getIndex(), type);
    llvm::Value *mask = lookup(op.getMask()), *zero = llvm::Constant::getNullValue(type);
    llvm::Align alignment(bytesOf(op.getType().getElementType()));
    if (address->getType()->isVectorTy())
      return builder.CreateMaskedGather(type, address, alignment, mask, zero);
    return builder.CreateMaskedLoad(type, address, alignment, mask, zero);
  }

  void storeLanes(thread::StoreLanesOp op) {
    llvm::Type *type = convert(op.getValue().getType());
    llvm::Value *address = addressesOf(op.getMemory(), op.getIndex(), type);
    llvm::Value *value = lookup(op.getValue());
    llvm::Align alignment(bytesOf(op.getValue().getType().getElementType()));
    if (address->getType()->isVectorTy())
      builder.CreateMaskedScatter(value, address, alignment, lookup(op.getMask()));
    else
      builder.CreateMaskedStore(value, address, alignment, lookup(op.getMask()));
  }
};

/// The loops are final, so they need only tidying, and counters as wide as addresses. LLVM's
/// usual pipeline would take several times as long, and turn some loops into calls of `memset`.
void optimize(llvm::Function &function, llvm::TargetMachine &machine) {
  constexpr const char *kPipeline =
      "early-cse,instcombine<no-verify-fixpoint>,simplifycfg,loop(loop-rotate,indvars),early-cse";
  LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
  llvm::cantFail(llvm::unwrap(
      LLVMRunPassesOnFunction(llvm::wrap(&function), kPipeline,
                              reinterpret_cast<LLVMTargetMachineRef>(&machine), options)));
  LLVMDisposePassBuilderOptions(options);
}

FailureOr<KernelCode> emit(thread::KernelOp kernel, const Variant &variant, CodeForm form) {
  if (kernel.getThreads() != 1)
    return kernel.emitOpError("has ")
           << kernel.getThreads() << " threads, but a workgroup on a CPU has one";
  const Processor &processor = Processor::named(variant.name);
  auto machine = processor.createMachine(kernel.getLoc(), llvm::CodeGenOptLevel::Less);
  if (!machine)
    return failure();
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> module = createModule(context, *machine);
  VectorTranslator translator(*module, processor);
  FailureOr<llvm::Function *> function = translator.run(kernel);
  if (failed(function))
    return failure();
  optimize(**function, *machine);
  FailureOr<std::string> bytes = compileObject(kernel.getLoc(), *module, *machine, form);
  if (failed(bytes))
    return failure();
  return KernelCode{std::move(*bytes), kSymbol.str(), translator.sharedBytes()};
}

Device deviceOf(const Processor &processor) {
  // The second-level cache of a core holds this much on most processors with AVX2.
  constexpr int64_t kCacheBytes = int64_t{512} << 10;
  return {.threads = 1,
          .sharedBytes = kCacheBytes,
          .bufferBytes = std::numeric_limits<int32_t>::max(), // Indices are i32, even of bytes.
          .vectorLanes = processor.lanes,
          .units = 8,
          .sharedBytesPerUnit = kCacheBytes,
          .registers = processor.registers};
}

} // namespace
} // namespace nnc::cpu

nnc::Target nnc::cpuTarget() {
  Target target{.name = "cpu", .api = "cpu", .extension = "o", .emit = cpu::emit};
  for (const cpu::Processor &processor : cpu::Processor::all())
    target.variants.push_back(
        {processor.name.str(), cpu::deviceOf(processor), processor.requirements()});
  return target;
}
