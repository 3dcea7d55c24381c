// The driver's ptxas schedules, allocates registers and optimizes. So LLVM only selects
// instructions here, and this file chooses those that matter for speed itself.

#include "targets/cuda/Ptx.h"

#include "targets/cuda/Accesses.h"
#include "targets/cuda/WarpgroupMma.h"
#include "targets/llvm/CodeGen.h"
#include "targets/llvm/Translator.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Transforms/Utils/Local.h"

namespace nnc::cuda {
namespace {

namespace Intrinsic = llvm::Intrinsic;

constexpr int64_t kSharedAlignment = 16;
constexpr unsigned kWarpBits = 5;

// ptxas can spill anything but the operands of a wgmma, and fails if those do not fit.
int64_t mostThreadsToFit(thread::KernelOp kernel) {
  constexpr int64_t kRegisters = 1 << 16, kRegisterStep = 8, kBesideAccumulators = 32;
  int64_t needed = 64; // With fewer, even a small kernel spills.
  kernel.walk([&](thread::WarpgroupMmaOp mma) {
    needed = std::max<int64_t>(needed, mma.getNumResults() + kBesideAccumulators);
  });
  return kRegisters / roundUp(needed, kRegisterStep);
}

// ptxas otherwise guesses. Too high, and it saves registers for workgroups that never come, by
// issuing loads one by one. Too low, and it keeps addresses in the registers of those that the plan
// counts on.
std::optional<int64_t> workgroupsToFit(thread::KernelOp kernel) {
  if (kernel.getSharedBudget())
    return 1;
  auto module = kernel->getParentOfType<ModuleOp>();
  if (!module)
    return std::nullopt;
  for (auto program : module.getOps<thread::ProgramOp>())
    for (auto launch : program.getOps<thread::LaunchOp>())
      if (launch.getKernel() == kernel.getSymName())
        return std::min(launch.getGrid().getOccupancy(),
                        std::max<int64_t>(mostThreadsToFit(kernel) / kernel.getThreads(), 1));
  return std::nullopt;
}

class PtxTranslator : public Translator {
public:
  PtxTranslator(llvm::Module &module, int capability)
      : Translator(module), capability(capability), words(builder, capability) {}

  /// Gives the bytes of shared memory that the kernel takes.
  FailureOr<int64_t> translateKernel(thread::KernelOp op, StringRef symbol) {
    kernel = op;
    usesWarpgroups = hasWarpgroupMmas(kernel);
    Block &body = *kernel.getBody();
    SmallVector<llvm::Type *> parameters(body.getNumArguments(), builder.getPtrTy(kGlobalSpace));
    parameters.append(kernel.countLaunchConstants(), builder.getInt32Ty());
    auto *function =
        llvm::Function::Create(llvm::FunctionType::get(builder.getVoidTy(), parameters, false),
                               llvm::Function::ExternalLinkage, symbol, module);
    function->setCallingConv(llvm::CallingConv::PTX_Kernel);
    function->addFnAttr("nvvm.maxntid", std::to_string(kernel.getThreads()));
    if (std::optional<int64_t> workgroups = workgroupsToFit(kernel))
      function->addFnAttr("nvvm.minctasm", std::to_string(*workgroups));
    for (BlockArgument binding : body.getArguments())
      bind(binding, function->getArg(binding.getArgNumber()));
    builder.SetInsertPoint(llvm::BasicBlock::Create(module.getContext(), "entry", function));
    if (capability >= 90)
      awaitPreviousLaunch();
    if (failed(translateBlock(body)))
      return failure();
    builder.CreateRetVoid();
    words.roundInPairs(*function);

    // `Words` looks through vectors and conversions, which leaves many of them unused.
    for (llvm::BasicBlock &block : llvm::reverse(*function))
      for (llvm::Instruction &instruction : llvm::make_early_inc_range(llvm::reverse(block)))
        if (llvm::isInstructionTriviallyDead(&instruction))
          instruction.eraseFromParent();
    return sharedBytes;
  }

private:
  /// Programmatic dependent launch: lets this kernel start as the workgroups of the one before it
  /// end, which measured faster than any earlier start. LLVM and ptxas could move a load of
  /// read-only memory above the wait. So a branch follows it that is never taken, and that neither
  /// can decide.
  void awaitPreviousLaunch() {
    builder.CreateIntrinsic(Intrinsic::nvvm_griddepcontrol_wait, {});
    llvm::Function *function = builder.GetInsertBlock()->getParent();
    auto *ready = llvm::BasicBlock::Create(module.getContext(), "ready", function);
    auto *never = llvm::BasicBlock::Create(module.getContext(), "never", function);
    llvm::Value *secondAxis = builder.CreateIntrinsic(Intrinsic::nvvm_read_ptx_sreg_ctaid_y, {});
    builder.CreateCondBr(builder.CreateIsNull(secondAxis), ready, never);
    llvm::ReturnInst::Create(module.getContext(), never);
    builder.SetInsertPoint(ready);
  }

  LogicalResult translate(Operation *op) override {
    if (auto loop = dyn_cast<scf::ForOp>(op))
      mmas.declareSums(loop, [&](Value value) { return lookup(value); });
    if (translateWarpOp(op))
      return success();
    llvm::Value *result = translateIndex(op);
    if (!result)
      result = translateLanes(op);
    if (!result)
      return Translator::translate(op);
    bind(op->getResult(0), result);
    return success();
  }

  /// Gives null for any other op, as does `translateLanes`.
  llvm::Value *translateIndex(Operation *op) {
    auto read = [&](Intrinsic::ID id) { return builder.CreateIntrinsic(id, {}); };
    return llvm::TypeSwitch<Operation *, llvm::Value *>(op)
        .Case([&](thread::IdOp) { return read(Intrinsic::nvvm_read_ptx_sreg_tid_x); })
        .Case([&](thread::SubgroupOp) {
          return builder.CreateLShr(read(Intrinsic::nvvm_read_ptx_sreg_tid_x), kWarpBits);
        })
        .Case([&](thread::WorkgroupOp) { return read(Intrinsic::nvvm_read_ptx_sreg_ctaid_x); })
        .Case([&](thread::WorkgroupsOp) { return read(Intrinsic::nvvm_read_ptx_sreg_nctaid_x); })
        .Case([&](thread::LaunchConstantOp constant) {
          return builder.GetInsertBlock()->getParent()->getArg(kernel.getWritable().size() +
                                                               constant.getPosition());
        })
        .Case([&](thread::SharedOp shared) { return allocate(shared); })
        .Default([](Operation *) { return nullptr; });
  }

  llvm::Value *translateLanes(Operation *op) {
    using Lanes = ArrayRef<llvm::Value *>;
    auto unary = [&](Intrinsic::ID id) {
      return mapLanes(
          op, [&](Lanes x) { return builder.CreateIntrinsic(builder.getFloatTy(), id, x); });
    };
    return llvm::TypeSwitch<Operation *, llvm::Value *>(op)
        .Case([&](math::Exp2Op) { return unary(Intrinsic::nvvm_ex2_approx_ftz); })
        .Case([&](math::Log2Op) { return unary(Intrinsic::nvvm_lg2_approx_f); })
        .Case([&](math::SinOp) { return unary(Intrinsic::nvvm_sin_approx_ftz_f); })
        .Case([&](math::CosOp) { return unary(Intrinsic::nvvm_cos_approx_ftz_f); })
        .Case([&](math::SqrtOp) { return unary(Intrinsic::nvvm_sqrt_approx_f); })
        .Case([&](math::RsqrtOp) { return unary(Intrinsic::nvvm_rsqrt_approx_f); })
        .Case([&](arith::DivFOp divide) {
          bool coarse = bitEnumContainsAll(divide.getFastmath(), arith::FastMathFlags::afn);
          Intrinsic::ID id = coarse ? Intrinsic::nvvm_div_approx_ftz_f : Intrinsic::nvvm_div_full;
          return mapLanes(op, [&](Lanes x) { return builder.CreateIntrinsic(id, x); });
        })
        .Case<arith::ExtFOp, arith::TruncFOp>([&](auto conversion) {
          llvm::Type *element = convert(conversion.getType())->getScalarType();
          return mapLanes(op, [&](Lanes x) { return builder.CreateFPCast(x[0], element); });
        })
        .Case([&](arith::CmpFOp compare) {
          return mapLanes(op,
                          [&](Lanes x) { return words.compare(predicateOf(compare), x[0], x[1]); });
        })
        .Case([&](vector::FromElementsOp join) {
          return words.fromLanes(convert(join.getType()), lookup(join.getElements()));
        })
        .Case([&](vector::ExtractOp extract) -> llvm::Value * {
          if (extract.hasDynamicPosition())
            return nullptr;
          return words.lanesOf(lookup(extract.getSource()))[extract.getStaticPosition().front()];
        })
        .Default([](Operation *) { return nullptr; });
  }

  /// The result of `op`, where `scalar` computes a lane from that lane of each operand.
  llvm::Value *mapLanes(Operation *op,
                        function_ref<llvm::Value *(ArrayRef<llvm::Value *>)> scalar) {
    SmallVector<Values, 2> operands;
    for (Value operand : op->getOperands())
      operands.push_back(words.lanesOf(lookup(operand)));
    Values results;
    for (size_t lane : llvm::seq(operands.front().size()))
      results.push_back(
          scalar(llvm::map_to_vector(operands, [&](const Values &lanes) { return lanes[lane]; })));
    return words.fromLanes(convert(op->getResultTypes().front()), results);
  }

  /// False for any other op.
  bool translateWarpOp(Operation *op) {
    bool known = true;
    llvm::TypeSwitch<Operation *>(op)
        .Case([&](thread::BarrierOp barrier) {
          if (usesWarpgroups && followsSharedWrite(barrier))
            publishToWarpgroupMmas(builder);
          if (kernel.getThreads() == 1U << kWarpBits)
            builder.CreateIntrinsic(Intrinsic::nvvm_bar_warp_sync, {builder.getInt32(~0U)});
          else
            builder.CreateIntrinsic(Intrinsic::nvvm_barrier_cta_sync_aligned_all,
                                    {builder.getInt32(0)});
        })
        .Case<thread::ShuffleOp, thread::MmaOp, thread::LoadFragmentsOp, thread::StoreFragmentsOp,
              thread::WarpgroupMmaOp, thread::AwaitMmaOp, thread::PrefetchOp, thread::CopyOp,
              thread::AwaitCopiesOp, vector::ToElementsOp>([&](auto typed) { emit(typed); })
        .Default([&](Operation *) { known = false; });
    return known;
  }

  void emit(vector::ToElementsOp op) {
    for (auto [element, lane] :
         llvm::zip_equal(op.getElements(), words.lanesOf(lookup(op.getSource()))))
      bind(element, lane);
  }

  void emit(thread::ShuffleOp op) {
    llvm::Value *allLanes = builder.getInt32(~0U),
                *lastLane = builder.getInt32((1 << kWarpBits) - 1);
    Intrinsic::ID id = op.getType().isF32() ? Intrinsic::nvvm_shfl_sync_bfly_f32
                                            : Intrinsic::nvvm_shfl_sync_bfly_i32;
    bind(op, builder.CreateIntrinsic(
                 id, {allLanes, lookup(op.getValue()), builder.getInt32(op.getMask()), lastLane}));
  }

  /// Turing's MMA is half as deep, and its fragments are the halves of Ampere's.
  void emitInHalves(thread::MmaOp op) {
    Values a = lookup(op.getA()), b = lookup(op.getB()), sums = lookup(op.getC());
    for (size_t half : {0, 1}) {
      Values operands{a[2 * half], a[2 * half + 1], b[half]};
      operands.append(sums);
      llvm::Value *mma =
          builder.CreateIntrinsic(Intrinsic::nvvm_mma_m16n8k8_row_col_f32_f32, operands);
      bindFields(op.getD(), mma);
      sums = lookup(op.getD());
    }
  }

  void emit(thread::MmaOp op) {
    if (capability < 80)
      return emitInHalves(op);
    Type element = getElementTypeOrSelf(op.getA().front());
    Intrinsic::ID id = element.isF16()    ? Intrinsic::nvvm_mma_m16n8k16_row_col_f32_f32
                       : element.isBF16() ? Intrinsic::nvvm_mma_m16n8k16_row_col_bf16
                                          : Intrinsic::nvvm_mma_m16n8k8_row_col_tf32;
    llvm::Function *mma = Intrinsic::getOrInsertDeclaration(&module, id);
    Values operands;
    for (auto [operand, parameter] : llvm::zip_equal(op->getOperands(), mma->args()))
      operands.push_back(builder.CreateBitCast(lookup(operand), parameter.getType()));
    bindFields(op.getD(), builder.CreateCall(mma, operands));
  }

  void emit(thread::WarpgroupMmaOp op) {
    auto start = [&](Value index, ArrayRef<int64_t> place) {
      return addressOf(op.getMemory(), index, place.front(), op.getElement());
    };
    Values rows;
    for (Value pair : op.getA())
      rows.append(words.wordsOf(lookup(pair)));
    bindFields(op.getD(), mmas.start(op, rows, start(op.getAIndex(), op.getALayout()),
                                     start(op.getBIndex(), op.getBLayout()), lookup(op.getC())));
  }

  void emit(thread::AwaitMmaOp op) {
    bindFields(op.getFinished(), mmas.await(op, lookup(op.getStarted())));
  }

  llvm::Value *addressOfFragments(auto op) {
    return addressOf(op.getMemory(), op.getIndex(), op.getOffset(),
                     getElementTypeOrSelf(op.getFragments().front()));
  }

  void emit(thread::LoadFragmentsOp op) {
    llvm::Value *address = addressOfFragments(op);
    Intrinsic::ID id = op.getTransposed() ? Intrinsic::nvvm_ldmatrix_sync_aligned_m8n8_x4_trans_b16
                                          : Intrinsic::nvvm_ldmatrix_sync_aligned_m8n8_x4_b16;
    bindFields(op.getFragments(), builder.CreateIntrinsic(id, {address->getType()}, {address}));
  }

  void emit(thread::StoreFragmentsOp op) {
    Values operands{addressOfFragments(op)};
    for (Value fragment : op.getFragments())
      operands.append(words.wordsOf(lookup(fragment)));
    builder.CreateIntrinsic(Intrinsic::nvvm_stmatrix_sync_aligned_m8n8_x4_b16,
                            {operands[0]->getType()}, operands);
  }

  void emit(thread::PrefetchOp op) {
    accesses.prefetch(addressOf(op.getMemory(), op.getIndex(), op.getOffset(), op.getElement()));
  }

  void emit(thread::CopyOp op) {
    auto optional = [&](Value value) { return value ? lookup(value) : nullptr; };
    llvm::Value *from =
        addressOf(op.getFrom(), op.getFromIndex(), op.getFromOffset(), op.getElement());
    accesses.copy(from, addressOf(op.getTo(), op.getToIndex(), op.getToOffset(), op.getElement()),
                  optional(op.getValid()), optional(op.getCondition()), op.getScattered());
  }

  void emit(thread::AwaitCopiesOp op) { accesses.awaitCopies(op.getPending()); }

  void bindFields(ValueRange results, llvm::Value *fields) {
    for (auto [field, result] : llvm::enumerate(results))
      bind(result, builder.CreateBitCast(builder.CreateExtractValue(fields, field),
                                         convert(result.getType())));
  }

  /// All shared arrays are parts of the one whose size the launch gives.
  llvm::Value *allocate(thread::SharedOp op) {
    if (!sharedMemory) {
      sharedMemory =
          new llvm::GlobalVariable(module, llvm::ArrayType::get(builder.getInt8Ty(), 0), false,
                                   llvm::GlobalValue::ExternalLinkage, nullptr, "shared_memory",
                                   nullptr, llvm::GlobalValue::NotThreadLocal, kSharedSpace);
    }
    sharedMemory->setAlignment(
        std::max(sharedMemory->getAlign().valueOrOne(), llvm::Align(op.getAlignment())));
    sharedOffsets[op] = sharedBytes = roundUp(sharedBytes, int64_t(op.getAlignment()));
    sharedBytes += roundUp(int64_t(op.getCount()) * bytesOf(op.getElement()), kSharedAlignment);
    return sharedMemory;
  }

  llvm::Value *addressOf(Value memory, Value index, int64_t offset, Type element) override {
    return Translator::addressOf(memory, index,
                                 offset + sharedOffsets.lookup(memory) / bytesOf(element), element);
  }

  bool isReadOnly(Value memory) {
    auto binding = dyn_cast<BlockArgument>(memory);
    return binding && !kernel.getWritable()[binding.getArgNumber()];
  }

  llvm::Value *load(thread::LoadOp op, llvm::Value *address, llvm::Value *condition) override {
    return accesses.load(convert(op.getType()), address, condition, isReadOnly(op.getMemory()));
  }

  void store(thread::StoreOp op, llvm::Value *address, llvm::Value *condition) override {
    accesses.store(lookup(op.getValue()), address, condition);
  }

  void atomic(thread::AtomicOp op, llvm::Value *address, llvm::Value *condition) override {
    if (op.getOld())
      bind(op.getOld(), accesses.fetchAdd(lookup(op.getValue()), address));
    else
      accesses.atomic(op.getKind(), lookup(op.getValue()), address, condition);
  }

  int capability;
  Words words;
  Accesses accesses{builder, words};
  thread::KernelOp kernel;
  bool usesWarpgroups = false;
  WarpgroupMmas mmas{builder};
  llvm::GlobalVariable *sharedMemory = nullptr;
  DenseMap<Value, int64_t> sharedOffsets;
  int64_t sharedBytes = 0;
};

void initializeBackEnd() {
  LLVMInitializeNVPTXTargetInfo();
  LLVMInitializeNVPTXTarget();
  LLVMInitializeNVPTXTargetMC();
  LLVMInitializeNVPTXAsmPrinter();
  // The back end offers these settings only as flags: 32-bit shared addresses, and products and
  // sums with a rounding mode, which the driver does not fuse.
  for (auto [name, value] : {std::pair{"nvptx-short-ptr", "true"}, {"nvptx-fma-level", "0"}})
    llvm::cl::getRegisteredOptions().lookup(name)->addOccurrence(0, name, value);
}

/// The oldest PTX that has the instructions used, so that old drivers load it.
StringRef ptxVersionFor(int capability, bool usesWarpgroups) {
  if (usesWarpgroups)
    return "+ptx80";
  return capability >= 90   ? "+ptx78"
         : capability >= 80 ? "+ptx70"
         : capability >= 75 ? "+ptx65"
                            : "+ptx63";
}

} // namespace

FailureOr<KernelCode> emitPtx(thread::KernelOp kernel, int capability) {
  static std::once_flag initialized;
  std::call_once(initialized, initializeBackEnd);
  bool usesWarpgroups = hasWarpgroupMmas(kernel);
  std::unique_ptr<llvm::TargetMachine> machine =
      createMachine(kernel.getLoc(), "nvptx64-nvidia-cuda",
                    "sm_" + std::to_string(capability) + (usesWarpgroups ? "a" : ""),
                    ptxVersionFor(capability, usesWarpgroups), llvm::CodeGenOptLevel::None);
  if (!machine)
    return failure();

  llvm::LLVMContext context;
  context.setDiscardValueNames(true);
  std::unique_ptr<llvm::Module> module = createModule(context, *machine);
  std::string symbol = "nnc_" + plainName(kernel.getSymName());
  FailureOr<int64_t> sharedBytes =
      PtxTranslator(*module, capability).translateKernel(kernel, symbol);
  if (failed(sharedBytes))
    return failure();
  FailureOr<std::string> text =
      generateCode(kernel.getLoc(), *module, *machine, llvm::CodeGenFileType::AssemblyFile);
  if (failed(text))
    return failure();
  return KernelCode{std::move(*text), symbol, *sharedBytes};
}

} // namespace nnc::cuda
