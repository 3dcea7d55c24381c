#include "test/emulators/cuda/WarpTranslator.h"

#include "mlir/IR/TypeUtilities.h"

namespace nnc::emulated {
namespace {

constexpr int64_t kWarpSize = 32;

int64_t sizeOf(Type type) {
  auto vector = dyn_cast<VectorType>(type);
  return bytesOf(getElementTypeOrSelf(type)) * (vector ? vector.getNumElements() : 1);
}

Meeting meetingOf(thread::MmaOp op) {
  Type element = getElementTypeOrSelf(op.getA().front());
  return element.isF16() ? kMeetMmaF16 : element.isBF16() ? kMeetMmaBf16 : kMeetMmaTf32;
}

} // namespace

FailureOr<llvm::Function *> WarpTranslator::run(thread::KernelOp kernel) {
  llvm::Function *body = beginFunction("thread", {builder.getPtrTy(), builder.getInt32Ty()});
  if (failed(translateBody(kernel)))
    return failure();
  builder.CreateRetVoid();

  llvm::Function *entry = beginFunction(cpu::kSymbol);
  SmallVector<llvm::Value *> arguments(llvm::make_pointer_range(entry->args()));
  arguments.append({body, builder.getInt32(kernel.getThreads()), builder.getInt64(sharedBytes())});
  call("nncRunWorkgroup", arguments);
  builder.CreateRetVoid();
  return body;
}

LogicalResult WarpTranslator::translate(Operation *op) {
  llvm::Value *none = builder.getInt64(0);
  if (isa<thread::IdOp>(op))
    bind(op->getResult(0), argument(kId));
  else if (isa<thread::SubgroupOp>(op))
    bind(op->getResult(0), builder.CreateUDiv(argument(kId), builder.getInt32(kWarpSize)));
  else if (isa<thread::BarrierOp>(op))
    meet(op, kMeetBarrier, {}, none);
  else if (auto shuffle = dyn_cast<thread::ShuffleOp>(op))
    meet(op, kMeetShuffle, shuffle.getValue(), builder.getInt64(shuffle.getMask()));
  else if (auto mma = dyn_cast<thread::MmaOp>(op))
    meet(op, meetingOf(mma), mma.getOperands(), none);
  else if (auto read = dyn_cast<thread::LoadFragmentsOp>(op))
    meet(op, read.getTransposed() ? kMeetLoadTransposedFragments : kMeetLoadFragments, {},
         fragmentRow(read));
  else if (auto write = dyn_cast<thread::StoreFragmentsOp>(op))
    meet(op, kMeetStoreFragments, write.getFragments(), fragmentRow(write));
  else
    return KernelTranslator::translate(op);
  return success();
}

void WarpTranslator::meet(Operation *op, Meeting meeting, ValueRange operands,
                          llvm::Value *detail) {
  llvm::Type *word = builder.getInt32Ty();
  auto slot = [&](size_t i) { return builder.CreateConstGEP1_64(word, argument(kRecord), i); };
  for (auto [i, operand] : llvm::enumerate(operands))
    builder.CreateStore(builder.CreateBitCast(lookup(operand), word), slot(i));
  call("nncMeet", {argument(kRecord), builder.getInt32(meeting), detail});
  for (OpResult result : op->getResults()) {
    llvm::Value *bits = builder.CreateLoad(word, slot(result.getResultNumber()));
    bind(result, builder.CreateBitCast(bits, convert(result.getType())));
  }
}

template <typename FragmentsOp>
llvm::Value *WarpTranslator::fragmentRow(FragmentsOp op) {
  constexpr int64_t kRowBytes = 16;
  llvm::Value *address = addressOf(op.getMemory(), op.getIndex(), op.getOffset(),
                                   IntegerType::get(op.getContext(), 16));
  check(op.getMemory(), address, kRowBytes);
  return asInteger(address);
}

llvm::Value *WarpTranslator::load(thread::LoadOp op, llvm::Value *address, llvm::Value *condition) {
  return guard(condition, [&] {
    check(op.getMemory(), address, sizeOf(op.getType()));
    return KernelTranslator::load(op, address, nullptr);
  });
}

void WarpTranslator::store(thread::StoreOp op, llvm::Value *address, llvm::Value *condition) {
  guard(condition, [&] {
    check(op.getMemory(), address, sizeOf(op.getValue().getType()));
    KernelTranslator::store(op, address, nullptr);
    return nullptr;
  });
}

void WarpTranslator::atomic(thread::AtomicOp op, llvm::Value *address, llvm::Value *condition) {
  guard(condition, [&] {
    check(op.getMemory(), address, sizeOf(op.getValue().getType()));
    KernelTranslator::atomic(op, address, nullptr);
    return nullptr;
  });
}

void WarpTranslator::check(Value memory, llvm::Value *address, int64_t bytes) {
  SmallVector<llvm::Value *> arguments{asInteger(address), builder.getInt64(bytes)};
  auto array = memory.getDefiningOp<thread::SharedOp>();
  if (array)
    arguments.append({asInteger(lookup(memory)),
                      builder.getInt64(array.getCount() * bytesOf(array.getElement()))});
  call(array ? "nncCheckShared" : "nncCheckAlignment", arguments);
}

void WarpTranslator::call(StringRef name, ArrayRef<llvm::Value *> arguments) {
  auto types = llvm::map_to_vector(arguments, [](llvm::Value *value) { return value->getType(); });
  llvm::FunctionCallee callee =
      module.getOrInsertFunction(name, llvm::FunctionType::get(builder.getVoidTy(), types, false));
  cast<llvm::Function>(callee.getCallee())->setVisibility(llvm::Function::HiddenVisibility);
  builder.CreateCall(callee, arguments);
}

llvm::Value *WarpTranslator::asInteger(llvm::Value *address) {
  return builder.CreatePtrToInt(address, builder.getInt64Ty());
}

} // namespace nnc::emulated
