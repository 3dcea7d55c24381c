#include "targets/cpu/SoftFloat.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"

namespace nnc::cpu {
namespace {

using llvm::Type;
using llvm::Value;

// The bits of some f32 values.
constexpr uint32_t kInfinity = 0x7f800000;
constexpr uint32_t kOneHalf = 0x3f000000;
constexpr uint32_t kLeastNormalF16 = 0x38800000;
constexpr uint32_t kBeyondF16 = 0x47800000;
/// How the exponents of f32 and f16 differ, in the place of an f32's.
constexpr uint32_t kRebias = (127 - 15) << 23;

/// Writes a replacement in front of an instruction. All values have as many lanes as it has.
class Expander : llvm::IRBuilder<> {
public:
  explicit Expander(llvm::Instruction &original) : IRBuilder(&original), original(original) {}

  /// Null if the processor can do the instruction as it is.
  Value *expand(const Processor &processor) {
    auto lacks = [&](StringRef feature) {
      return !llvm::is_contained(processor.features, feature);
    };
    if (isa<llvm::FPExtInst, llvm::FPTruncInst>(original)) {
      Value *x = original.getOperand(0);
      Type *from = x->getType()->getScalarType(), *to = original.getType()->getScalarType();
      if (from->isBFloatTy())
        return asFloat(CreateShl(narrowBits(x), 16));
      if (to->isBFloatTy())
        return asNarrow(roundToBf16(x));
      if (from->isHalfTy() && lacks("f16c"))
        return widenF16(narrowBits(x));
      if (to->isHalfTy() && lacks("f16c"))
        return asNarrow(roundToF16(x));
    }
    auto *call = dyn_cast<llvm::IntrinsicInst>(&original);
    switch (call ? call->getIntrinsicID() : llvm::Intrinsic::not_intrinsic) {
    case llvm::Intrinsic::fma:
      return lacks("fma") ? multiplyAdd() : nullptr;
    case llvm::Intrinsic::roundeven:
      return lacks("avx2") ? roundEven(call->getArgOperand(0)) : nullptr;
    case llvm::Intrinsic::floor:
      return lacks("avx2") ? floor(call->getArgOperand(0)) : nullptr;
    case llvm::Intrinsic::ceil:
      return lacks("avx2") ? CreateFNeg(floor(CreateFNeg(call->getArgOperand(0)))) : nullptr;
    default:
      return nullptr;
    }
  }

private:
  Type *typeOf(Type *element) const { return original.getType()->getWithNewType(element); }
  Value *word(uint32_t value) { return llvm::ConstantInt::get(typeOf(getInt32Ty()), value); }
  Value *number(double value) { return llvm::ConstantFP::get(typeOf(getFloatTy()), value); }
  Value *asBits(Value *x) { return CreateBitCast(x, typeOf(getInt32Ty())); }
  Value *asFloat(Value *bits) { return CreateBitCast(bits, typeOf(getFloatTy())); }
  Value *narrowBits(Value *x) {
    return CreateZExt(CreateBitCast(x, typeOf(getInt16Ty())), typeOf(getInt32Ty()));
  }
  Value *asNarrow(Value *bits) {
    return CreateBitCast(CreateTrunc(bits, typeOf(getInt16Ty())), original.getType());
  }

  /// bits >> count, to nearest even.
  Value *shiftRounding(Value *bits, uint32_t count) {
    Value *odd = CreateAnd(CreateLShr(bits, count), 1);
    Value *bias = CreateAdd(odd, word((1U << (count - 1)) - 1));
    return CreateLShr(CreateAdd(bits, bias), count);
  }

  Value *roundToBf16(Value *x) {
    Value *rounded = shiftRounding(asBits(x), 16);
    return CreateSelect(CreateFCmpUNO(x, x), word(0x7fc0), rounded);
  }

  Value *roundToF16(Value *x) {
    Value *bits = asBits(x), *size = CreateAnd(bits, 0x7fffffff);
    // The last bit of 0.5 has the weight of an f16's least subnormal.
    Value *subnormal = CreateSub(asBits(CreateFAdd(asFloat(size), number(0.5))), word(kOneHalf));
    Value *result = shiftRounding(CreateSub(size, word(kRebias)), 13);
    result = CreateSelect(CreateICmpSLT(size, word(kLeastNormalF16)), subnormal, result);
    result = CreateSelect(CreateICmpSGE(size, word(kBeyondF16)), word(0x7c00), result);
    result = CreateSelect(CreateICmpSGT(size, word(kInfinity)), word(0x7e00), result);
    return CreateOr(result, CreateAnd(CreateLShr(bits, 16), 0x8000));
  }

  Value *widenF16(Value *bits) {
    Value *size = CreateAnd(bits, 0x7fff), *moved = CreateShl(size, 13);
    Value *subnormal =
        asBits(CreateFMul(CreateSIToFP(size, typeOf(getFloatTy())), number(0x1p-24)));
    Value *special = CreateOr(moved, kInfinity);
    Value *result = CreateAdd(moved, word(kRebias));
    result = CreateSelect(CreateICmpSLT(size, word(0x0400)), subnormal, result);
    result = CreateSelect(CreateICmpSGE(size, word(0x7c00)), special, result);
    return asFloat(CreateOr(result, CreateShl(CreateAnd(bits, 0x8000), 16)));
  }

  /// The product of two f32 is exact in f64, which is what argument reductions rely on.
  Value *multiplyAdd() {
    auto wide = [&](unsigned i) {
      return CreateFPExt(original.getOperand(i), typeOf(getDoubleTy()));
    };
    Value *a = wide(0), *b = wide(1), *c = wide(2);
    return CreateFPTrunc(CreateFAdd(CreateFMul(a, b), c), original.getType());
  }

  /// From 2^23 on, an f32 has no fraction.
  Value *roundEven(Value *x) {
    Value *size = CreateUnaryIntrinsic(llvm::Intrinsic::fabs, x), *whole = number(0x1p23);
    Value *rounded = CreateCopySign(CreateFSub(CreateFAdd(size, whole), whole), x);
    return CreateSelect(CreateFCmpOLT(size, whole), rounded, x);
  }

  Value *floor(Value *x) {
    Value *nearest = roundEven(x), *below = CreateFSub(nearest, number(1));
    return CreateSelect(CreateFCmpOGT(nearest, x), below, nearest);
  }

  llvm::Instruction &original;
};

} // namespace

void expandMissingInstructions(llvm::Function &function, const Processor &processor) {
  for (llvm::Instruction &instruction : llvm::make_early_inc_range(llvm::instructions(function)))
    if (Value *replacement = Expander(instruction).expand(processor)) {
      instruction.replaceAllUsesWith(replacement);
      instruction.eraseFromParent();
    }
}

} // namespace nnc::cpu
