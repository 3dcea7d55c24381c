#include "targets/cpu/KernelTranslator.h"

#include "targets/cpu/SoftFloat.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/TypeUtilities.h"

namespace nnc::cpu {
namespace {

bool isF16(Value value) { return getElementTypeOrSelf(value).isF16(); }
bool isNarrow(Type type) { return isa<Float16Type, BFloat16Type>(getElementTypeOrSelf(type)); }

/// Whether `op` would need the values of narrow floats, and not only their bits.
bool computesWithNarrow(Operation *op) {
  return isa<arith::ArithDialect, math::MathDialect>(op->getDialect()) &&
         !isa<arith::SelectOp, arith::BitcastOp>(op) &&
         (llvm::any_of(op->getOperandTypes(), isNarrow) ||
          llvm::any_of(op->getResultTypes(), isNarrow));
}

} // namespace

llvm::Function *KernelTranslator::beginFunction(StringRef name, ArrayRef<llvm::Type *> extra) {
  llvm::Type *pointer = builder.getPtrTy(), *word = builder.getInt32Ty();
  SmallVector<llvm::Type *> arguments{pointer, word, word, pointer, pointer};
  llvm::append_range(arguments, extra);
  auto *function =
      llvm::Function::Create(llvm::FunctionType::get(builder.getVoidTy(), arguments, false),
                             llvm::Function::ExternalLinkage, name, module);
  function->setDoesNotThrow();
  builder.SetInsertPoint(llvm::BasicBlock::Create(module.getContext(), "entry", function));
  return function;
}

LogicalResult KernelTranslator::translateBody(thread::KernelOp kernel) {
  llvm::Type *pointer = builder.getPtrTy();
  for (BlockArgument buffer : kernel.getBody()->getArguments()) {
    llvm::Value *binding =
        builder.CreateConstGEP1_32(pointer, argument(kBindings), buffer.getArgNumber());
    bind(buffer, builder.CreateLoad(pointer, binding));
  }
  return translateBlock(*kernel.getBody());
}

LogicalResult KernelTranslator::translate(Operation *op) {
  constexpr int64_t kArrayAlignment = 16;
  if (isa<thread::WorkgroupOp>(op)) {
    bind(op->getResult(0), argument(kWorkgroup));
  } else if (isa<thread::WorkgroupsOp>(op)) {
    bind(op->getResult(0), argument(kWorkgroups));
  } else if (auto constant = dyn_cast<thread::LaunchConstantOp>(op)) {
    llvm::Type *type = builder.getInt32Ty();
    bind(constant, builder.CreateLoad(type, builder.CreateConstGEP1_64(type, argument(kConstants),
                                                                       constant.getPosition())));
  } else if (auto array = dyn_cast<thread::SharedOp>(op)) {
    bind(array, builder.CreateConstGEP1_64(builder.getInt8Ty(), argument(kShared), sharedEnd));
    sharedEnd += roundUp(int64_t(array.getCount()) * bytesOf(array.getElement()), kArrayAlignment);
  } else if (llvm::Value *result = translateFloat(op)) {
    bind(op->getResult(0), result);
  } else if (computesWithNarrow(op)) {
    return op->emitOpError("computes with a narrow float, which a CPU only converts and moves");
  } else if (!isa<thread::PrefetchOp>(op)) {
    return Translator::translate(op);
  }
  return success();
}

llvm::Value *KernelTranslator::translateFloat(Operation *op) {
  if (auto constant = dyn_cast<arith::ConstantOp>(op))
    return isNarrow(constant.getType()) ? bitsOf(constant.getValue()) : nullptr;
  if (!isa<arith::ExtFOp, arith::TruncFOp, math::RoundEvenOp, math::FloorOp, math::CeilOp>(op))
    return nullptr;
  Value from = op->getOperand(0), to = op->getResult(0);
  llvm::Value *x = lookup(from);
  SoftFloat soft(builder, processor, x->getType());
  if (isa<arith::ExtFOp>(op))
    return isF16(from) ? soft.fromF16(x) : soft.fromBf16(x);
  if (isNarrow(from.getType()))
    return nullptr;
  if (isa<arith::TruncFOp>(op))
    return isF16(to) ? soft.toF16(x) : soft.toBf16(x);
  if (isa<math::RoundEvenOp>(op))
    return soft.roundEven(x);
  return isa<math::FloorOp>(op) ? soft.floor(x) : soft.ceil(x);
}

llvm::Constant *KernelTranslator::bitsOf(TypedAttr narrow) {
  if (auto scalar = dyn_cast<FloatAttr>(narrow))
    return builder.getInt(scalar.getValue().bitcastToAPInt());
  SmallVector<llvm::Constant *> lanes;
  for (FloatAttr lane : cast<DenseElementsAttr>(narrow).getValues<FloatAttr>())
    lanes.push_back(bitsOf(lane));
  return llvm::ConstantVector::get(lanes);
}

llvm::Type *KernelTranslator::convert(Type type) {
  llvm::Type *converted = Translator::convert(type);
  return isNarrow(type) ? converted->getWithNewType(builder.getInt16Ty()) : converted;
}

} // namespace nnc::cpu
