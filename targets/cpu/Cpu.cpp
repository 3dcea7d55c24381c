#include "targets/cpu/Cpu.h"

#include "targets/cpu/FloatMode.h"
#include "targets/cpu/KernelTranslator.h"
#include "targets/cpu/Outline.h"
#include "targets/llvm/CodeGen.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "llvm-c/Transforms/PassBuilder.h"

namespace nnc::cpu {
namespace {

/// Translates a kernel whose workgroup is one thread.
class VectorTranslator : public KernelTranslator {
public:
  using KernelTranslator::KernelTranslator;

  FailureOr<llvm::Function *> run(thread::KernelOp kernel) {
    llvm::Function *function = beginFunction(kSymbol);
    argument(kShared)->addAttr(llvm::Attribute::NoAlias);
    argument(kShared)->addAttr(
        llvm::Attribute::getWithAlignment(module.getContext(), llvm::Align(64)));
    llvm::Value *hostMode = readFloatMode(builder, processor);
    writeFloatMode(builder, processor, kernelFloatMode(builder, processor));
    if (failed(translateBody(kernel)))
      return failure();
    writeFloatMode(builder, processor, hostMode);
    builder.CreateRetVoid();
    return function;
  }

private:
  LogicalResult translate(Operation *op) override {
    if (auto loop = dyn_cast<scf::ForOp>(op); loop && tripsOf(loop))
      return translateCounted(loop);
    if (auto read = dyn_cast<thread::LoadOp>(op))
      bind(read, load(read, elementOf(read, read.getType()), conditionOf(read)));
    else if (auto write = dyn_cast<thread::StoreOp>(op))
      store(write, elementOf(write, write.getValue().getType()), conditionOf(write));
    else if (auto add = dyn_cast<thread::AtomicOp>(op))
      atomic(add, elementOf(add, add.getValue().getType()), conditionOf(add));
    else if (auto read = dyn_cast<thread::LoadLanesOp>(op))
      bind(read, loadLanes(read));
    else if (auto write = dyn_cast<thread::StoreLanesOp>(op))
      storeLanes(write);
    else if (isa<arith::DivUIOp, arith::RemUIOp>(op) && isVariableVector(op->getOperand(1)))
      bind(op->getResult(0), divide(op));
    else
      return KernelTranslator::translate(op);
    return success();
  }

  bool isVariableVector(Value value) {
    return isa<VectorType>(value.getType()) && !isa<llvm::Constant>(lookup(value));
  }

  /// No processor divides vectors of integers. The quotient of two words in f64 truncates exactly.
  llvm::Value *divide(Operation *op) {
    llvm::Value *x = lookup(op->getOperand(0)), *y = lookup(op->getOperand(1));
    llvm::Type *doubles = x->getType()->getWithNewType(builder.getDoubleTy());
    llvm::Value *dividend = builder.CreateUIToFP(x, doubles);
    llvm::Value *divisor = builder.CreateUIToFP(y, doubles);
    llvm::Value *whole = builder.CreateFPToUI(builder.CreateFDiv(dividend, divisor), x->getType());
    return isa<arith::DivUIOp>(op) ? whole : builder.CreateSub(x, builder.CreateMul(whole, y));
  }

  /// Zero unless the bounds are constants.
  static int64_t tripsOf(scf::ForOp loop) {
    return int64_t(loop.getStaticTripCount().value_or(APInt()).getZExtValue());
  }

  /// The counter is as wide as an address, and the loop ends when it is equal to a constant. LLVM
  /// could make it so, but the proofs take as long as all the rest of its work.
  LogicalResult translateCounted(scf::ForOp loop) {
    int64_t first = *getConstantIntValue(loop.getLowerBound());
    int64_t step = *getConstantIntValue(loop.getStep());
    llvm::BasicBlock *before = builder.GetInsertBlock();
    auto *body = llvm::BasicBlock::Create(module.getContext(), "loop", before->getParent());
    builder.CreateBr(body);
    builder.SetInsertPoint(body);
    auto carry = [&](llvm::Value *start) {
      llvm::PHINode *phi = builder.CreatePHI(start->getType(), 2);
      phi->addIncoming(start, before);
      return phi;
    };
    llvm::PHINode *counter = carry(builder.getInt64(first));
    auto carried = llvm::map_to_vector(lookup(loop.getInitArgs()), carry);
    for (auto [argument, phi] : llvm::zip(loop.getRegionIterArgs(), carried))
      bind(argument, phi);
    wideCounters[loop.getInductionVar()] = counter;
    bind(loop.getInductionVar(), builder.CreateTrunc(counter, builder.getInt32Ty()));
    if (failed(translateBlock(*loop.getBody())))
      return failure();

    llvm::BasicBlock *latch = builder.GetInsertBlock();
    for (auto [phi, last, result] :
         llvm::zip(carried, loop.getYieldedValues(), loop.getResults())) {
      phi->addIncoming(lookup(last), latch);
      bind(result, lookup(last));
    }
    llvm::Value *next = builder.CreateNSWAdd(counter, builder.getInt64(step));
    counter->addIncoming(next, latch);
    auto *after = llvm::BasicBlock::Create(module.getContext(), "looped", before->getParent());
    llvm::Value *end = builder.getInt64(first + step * tripsOf(loop));
    builder.CreateCondBr(builder.CreateICmpEQ(next, end), after, body);
    builder.SetInsertPoint(after);
    return success();
  }

  /// An index as i64, with the sums and products that cannot overflow done at that width.
  llvm::Value *widen(Value index) {
    if (llvm::Value *counter = wideCounters.lookup(index))
      return counter;
    if (auto sum = index.getDefiningOp<arith::AddIOp>(); sum && sum.hasNoSignedWrap()) {
      llvm::Value *left = widen(sum.getLhs());
      return builder.CreateNSWAdd(left, widen(sum.getRhs()));
    }
    if (auto product = index.getDefiningOp<arith::MulIOp>(); product && product.hasNoSignedWrap()) {
      llvm::Value *left = widen(product.getLhs());
      return builder.CreateNSWMul(left, widen(product.getRhs()));
    }
    return builder.CreateSExt(lookup(index), builder.getInt64Ty());
  }

  llvm::Value *addressesOf(Value memory, Value index, llvm::Type *moved) {
    return builder.CreateGEP(moved->getScalarType(), lookup(memory),
                             isa<VectorType>(index.getType()) ? lookup(index) : widen(index));
  }

  template <typename AccessOp>
  llvm::Value *elementOf(AccessOp op, Type moved) {
    llvm::Type *element = convert(moved)->getScalarType();
    llvm::Value *indexed = addressesOf(op.getMemory(), op.getIndex(), element);
    return builder.CreateConstGEP1_64(element, indexed, op.getOffset());
  }

  template <typename AccessOp>
  llvm::Value *conditionOf(AccessOp op) {
    return op.getCondition() ? lookup(op.getCondition()) : nullptr;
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

  DenseMap<Value, llvm::Value *> wideCounters;
};

/// The loops are final, so they need only tidying. LLVM's usual pipeline would take several times
/// as long, and turn some loops into calls of `memset`.
void optimize(llvm::Function &function, llvm::TargetMachine &machine) {
  constexpr const char *kPipeline = "early-cse,instcombine<no-verify-fixpoint>,simplifycfg";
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
  outlineLoops(**function);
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
          .scratchpad = false,
          .bufferBytes = std::numeric_limits<int32_t>::max(), // Indices are i32, even of bytes.
          .bindings = 1024,
          .vectorLanes = processor.lanes,
          .specialFunctions = false,
          .multiprocessors = 8,
          .sharedBytesPerMultiprocessor = kCacheBytes,
          .registersPerMultiprocessor = processor.registers * processor.lanes,
          .threadsPerMultiprocessor = 1,
          .registers = processor.registers,
          .gigabytesPerSecond = 50, // Two channels of DDR4-3200.
          // An estimate: a launch is a call, and a handover to threads that are spinning.
          .launchNanoseconds = 500};
}

} // namespace
} // namespace nnc::cpu

nnc::Target nnc::cpuTarget() {
  Target target{.name = "cpu", .api = "cpu", .extension = "o", .emit = cpu::emit};
  for (const cpu::Processor &processor : cpu::Processor::all())
    target.variants.push_back({.name = processor.name.str(),
                               .device = cpu::deviceOf(processor),
                               .requirements = processor.requirements()});
  return target;
}
