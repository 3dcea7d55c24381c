#include "targets/cpu/SoftFloat.h"

namespace nnc::cpu {
namespace {

using llvm::Value;

// The bits of some f32 values.
constexpr uint32_t kInfinity = 0x7f800000;
constexpr uint32_t kOneHalf = 0x3f000000;
constexpr uint32_t kLeastNormalF16 = 0x38800000;
constexpr uint32_t kBeyondF16 = 0x47800000;
/// How the exponents of f32 and f16 differ, in the place of an f32's.
constexpr uint32_t kRebias = (127 - 15) << 23;

} // namespace

Value *SoftFloat::word(uint32_t value) {
  return llvm::ConstantInt::get(typeOf(builder.getInt32Ty()), value);
}
Value *SoftFloat::number(double value) {
  return llvm::ConstantFP::get(typeOf(builder.getFloatTy()), value);
}
Value *SoftFloat::asBits(Value *x) {
  return builder.CreateBitCast(x, typeOf(builder.getInt32Ty()));
}
Value *SoftFloat::asFloat(Value *bits) {
  return builder.CreateBitCast(bits, typeOf(builder.getFloatTy()));
}

Value *SoftFloat::shiftRounding(Value *bits, uint32_t count) {
  Value *odd = builder.CreateAnd(builder.CreateLShr(bits, count), 1);
  Value *bias = builder.CreateAdd(odd, word((1U << (count - 1)) - 1));
  return builder.CreateLShr(builder.CreateAdd(bits, bias), count);
}

Value *SoftFloat::fromBf16(Value *half) {
  return asFloat(builder.CreateShl(builder.CreateZExt(half, typeOf(builder.getInt32Ty())), 16));
}

Value *SoftFloat::toBf16(Value *x) {
  Value *rounded = shiftRounding(asBits(x), 16);
  rounded = builder.CreateSelect(builder.CreateFCmpUNO(x, x), word(0x7fc0), rounded);
  return builder.CreateTrunc(rounded, typeOf(builder.getInt16Ty()));
}

Value *SoftFloat::fromF16(Value *half) {
  if (convertsF16())
    return builder.CreateFPExt(builder.CreateBitCast(half, typeOf(builder.getHalfTy())),
                               typeOf(builder.getFloatTy()));
  Value *bits = builder.CreateZExt(half, typeOf(builder.getInt32Ty()));
  Value *size = builder.CreateAnd(bits, 0x7fff), *moved = builder.CreateShl(size, 13);
  Value *count = builder.CreateSIToFP(size, typeOf(builder.getFloatTy()));
  Value *subnormal = asBits(builder.CreateFMul(count, number(0x1p-24)));
  Value *special = builder.CreateOr(moved, kInfinity);
  Value *result = builder.CreateAdd(moved, word(kRebias));
  result = builder.CreateSelect(builder.CreateICmpSLT(size, word(0x0400)), subnormal, result);
  result = builder.CreateSelect(builder.CreateICmpSGE(size, word(0x7c00)), special, result);
  return asFloat(builder.CreateOr(result, builder.CreateShl(builder.CreateAnd(bits, 0x8000), 16)));
}

Value *SoftFloat::toF16(Value *x) {
  llvm::Type *halfBits = typeOf(builder.getInt16Ty());
  if (convertsF16())
    return builder.CreateBitCast(builder.CreateFPTrunc(x, typeOf(builder.getHalfTy())), halfBits);
  Value *bits = asBits(x), *size = builder.CreateAnd(bits, 0x7fffffff);
  // The last bit of 0.5 has the weight of an f16's least subnormal.
  Value *shifted = builder.CreateFAdd(asFloat(size), number(0.5));
  Value *subnormal = builder.CreateSub(asBits(shifted), word(kOneHalf));
  Value *result = shiftRounding(builder.CreateSub(size, word(kRebias)), 13);
  result =
      builder.CreateSelect(builder.CreateICmpSLT(size, word(kLeastNormalF16)), subnormal, result);
  result =
      builder.CreateSelect(builder.CreateICmpSGE(size, word(kBeyondF16)), word(0x7c00), result);
  result = builder.CreateSelect(builder.CreateICmpSGT(size, word(kInfinity)), word(0x7e00), result);
  Value *sign = builder.CreateAnd(builder.CreateLShr(bits, 16), 0x8000);
  return builder.CreateTrunc(builder.CreateOr(result, sign), halfBits);
}

Value *SoftFloat::roundEven(Value *x) {
  if (rounds())
    return builder.CreateUnaryIntrinsic(llvm::Intrinsic::roundeven, x);
  // From 2^23 on, an f32 has no fraction.
  Value *size = builder.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, x), *whole = number(0x1p23);
  Value *rounded =
      builder.CreateCopySign(builder.CreateFSub(builder.CreateFAdd(size, whole), whole), x);
  return builder.CreateSelect(builder.CreateFCmpOLT(size, whole), rounded, x);
}

Value *SoftFloat::floor(Value *x) {
  if (rounds())
    return builder.CreateUnaryIntrinsic(llvm::Intrinsic::floor, x);
  Value *nearest = roundEven(x), *below = builder.CreateFSub(nearest, number(1));
  return builder.CreateSelect(builder.CreateFCmpOGT(nearest, x), below, nearest);
}

Value *SoftFloat::ceil(Value *x) {
  if (rounds())
    return builder.CreateUnaryIntrinsic(llvm::Intrinsic::ceil, x);
  return builder.CreateFNeg(floor(builder.CreateFNeg(x)));
}

} // namespace nnc::cpu
