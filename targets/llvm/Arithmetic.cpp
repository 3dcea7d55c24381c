// The ops that only compute. Each function gives null for an op that it does not know.

#include "targets/llvm/Translator.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/TypeSwitch.h"

namespace nnc {
namespace {

using llvm::CmpInst;
using llvm::Instruction;
namespace Intrinsic = llvm::Intrinsic;

/// A table from the class of an op to a constant.
template <typename Result>
class ByOp {
public:
  explicit ByOp(Operation *op) : op(op) {}
  template <typename Op>
  ByOp &is(Result value) {
    if (isa<Op>(op))
      result = value;
    return *this;
  }
  std::optional<Result> find() const { return result; }

private:
  Operation *op;
  std::optional<Result> result;
};

std::optional<Instruction::BinaryOps> binaryOpcodeOf(Operation *op) {
  return ByOp<Instruction::BinaryOps>(op)
      .is<arith::AddFOp>(Instruction::FAdd)
      .is<arith::SubFOp>(Instruction::FSub)
      .is<arith::MulFOp>(Instruction::FMul)
      .is<arith::DivFOp>(Instruction::FDiv)
      .is<arith::AddIOp>(Instruction::Add)
      .is<arith::SubIOp>(Instruction::Sub)
      .is<arith::MulIOp>(Instruction::Mul)
      .is<arith::DivSIOp>(Instruction::SDiv)
      .is<arith::DivUIOp>(Instruction::UDiv)
      .is<arith::RemSIOp>(Instruction::SRem)
      .is<arith::RemUIOp>(Instruction::URem)
      .is<arith::AndIOp>(Instruction::And)
      .is<arith::OrIOp>(Instruction::Or)
      .is<arith::XOrIOp>(Instruction::Xor)
      .is<arith::ShLIOp>(Instruction::Shl)
      .is<arith::ShRUIOp>(Instruction::LShr)
      .is<arith::ShRSIOp>(Instruction::AShr)
      .find();
}

std::optional<Instruction::CastOps> castOpcodeOf(Operation *op) {
  return ByOp<Instruction::CastOps>(op)
      .is<arith::ExtFOp>(Instruction::FPExt)
      .is<arith::TruncFOp>(Instruction::FPTrunc)
      .is<arith::ExtUIOp>(Instruction::ZExt)
      .is<arith::ExtSIOp>(Instruction::SExt)
      .is<arith::TruncIOp>(Instruction::Trunc)
      .is<arith::SIToFPOp>(Instruction::SIToFP)
      .is<arith::UIToFPOp>(Instruction::UIToFP)
      .is<arith::FPToSIOp>(Instruction::FPToSI)
      .is<arith::FPToUIOp>(Instruction::FPToUI)
      .is<arith::BitcastOp>(Instruction::BitCast)
      .find();
}

std::optional<Intrinsic::ID> intrinsicOf(Operation *op) {
  return ByOp<Intrinsic::ID>(op)
      .is<arith::MinimumFOp>(Intrinsic::minimum)
      .is<arith::MaximumFOp>(Intrinsic::maximum)
      .is<arith::MinNumFOp>(Intrinsic::minnum)
      .is<arith::MaxNumFOp>(Intrinsic::maxnum)
      .is<arith::MinSIOp>(Intrinsic::smin)
      .is<arith::MaxSIOp>(Intrinsic::smax)
      .is<arith::MinUIOp>(Intrinsic::umin)
      .is<arith::MaxUIOp>(Intrinsic::umax)
      .is<math::AbsFOp>(Intrinsic::fabs)
      .is<math::CopySignOp>(Intrinsic::copysign)
      .is<math::SqrtOp>(Intrinsic::sqrt)
      .is<math::FloorOp>(Intrinsic::floor)
      .is<math::CeilOp>(Intrinsic::ceil)
      .is<math::RoundEvenOp>(Intrinsic::roundeven)
      // Where there is no instruction for it, `llvm.fma` would call the C library.
      .is<math::FmaOp>(Intrinsic::fmuladd)
      .is<vector::FMAOp>(Intrinsic::fmuladd)
      .find();
}

llvm::Value *reduceLanes(llvm::IRBuilder<> &builder, vector::CombiningKind kind,
                         llvm::Value *lanes) {
  llvm::Type *element = lanes->getType()->getScalarType();
  llvm::IRBuilder<>::FastMathFlagGuard restoreFlags(builder);
  builder.getFastMathFlags().setAllowReassoc();
  builder.getFastMathFlags().setNoSignedZeros();
  switch (kind) {
  case vector::CombiningKind::ADD:
    if (element->isIntegerTy())
      return builder.CreateAddReduce(lanes);
    return builder.CreateFAddReduce(llvm::ConstantFP::getNegativeZero(element), lanes);
  case vector::CombiningKind::MINSI:
    return builder.CreateIntMinReduce(lanes, true);
  case vector::CombiningKind::MAXSI:
    return builder.CreateIntMaxReduce(lanes, true);
  case vector::CombiningKind::MINIMUMF:
    return builder.CreateFPMinimumReduce(lanes);
  case vector::CombiningKind::MAXIMUMF:
    return builder.CreateFPMaximumReduce(lanes);
  case vector::CombiningKind::AND:
    return builder.CreateAndReduce(lanes);
  case vector::CombiningKind::OR:
    return builder.CreateOrReduce(lanes);
  default:
    return nullptr;
  }
}

} // namespace

CmpInst::Predicate Translator::predicateOf(arith::CmpFOp op) {
  constexpr std::array kInMlirOrder{
      CmpInst::FCMP_FALSE, CmpInst::FCMP_OEQ, CmpInst::FCMP_OGT, CmpInst::FCMP_OGE,
      CmpInst::FCMP_OLT,   CmpInst::FCMP_OLE, CmpInst::FCMP_ONE, CmpInst::FCMP_ORD,
      CmpInst::FCMP_UEQ,   CmpInst::FCMP_UGT, CmpInst::FCMP_UGE, CmpInst::FCMP_ULT,
      CmpInst::FCMP_ULE,   CmpInst::FCMP_UNE, CmpInst::FCMP_UNO, CmpInst::FCMP_TRUE};
  return kInMlirOrder[unsigned(op.getPredicate())];
}

CmpInst::Predicate Translator::predicateOf(arith::CmpIOp op) {
  constexpr std::array kInMlirOrder{CmpInst::ICMP_EQ,  CmpInst::ICMP_NE,  CmpInst::ICMP_SLT,
                                    CmpInst::ICMP_SLE, CmpInst::ICMP_SGT, CmpInst::ICMP_SGE,
                                    CmpInst::ICMP_ULT, CmpInst::ICMP_ULE, CmpInst::ICMP_UGT,
                                    CmpInst::ICMP_UGE};
  return kInMlirOrder[unsigned(op.getPredicate())];
}

llvm::Constant *Translator::translateConstant(Attribute value, Type type) {
  if (auto integer = dyn_cast<IntegerAttr>(value))
    return llvm::ConstantInt::get(convert(type), integer.getValue());
  if (auto real = dyn_cast<FloatAttr>(value))
    return llvm::ConstantFP::get(convert(type), real.getValue());
  auto dense = cast<DenseElementsAttr>(value);
  SmallVector<llvm::Constant *> lanes;
  for (Attribute lane : dense.getValues<Attribute>())
    lanes.push_back(translateConstant(lane, dense.getElementType()));
  return llvm::ConstantVector::get(lanes);
}

llvm::Value *Translator::translateArith(Operation *op) {
  SmallVector<llvm::Value *> operands = lookup(op->getOperands());
  llvm::Type *type = convert(op->getResultTypes().front());
  if (auto opcode = binaryOpcodeOf(op))
    return builder.CreateBinOp(*opcode, operands[0], operands[1]);
  if (auto opcode = castOpcodeOf(op))
    return builder.CreateCast(*opcode, operands[0], type);
  if (auto intrinsic = intrinsicOf(op)) {
    // Which of two zeros is the greater does not matter, and is slow to find out.
    llvm::FastMathFlags flags;
    flags.setNoSignedZeros();
    return builder.CreateIntrinsic(*intrinsic, type, operands, flags);
  }
  return llvm::TypeSwitch<Operation *, llvm::Value *>(op)
      .Case([&](arith::ConstantOp constant) {
        return translateConstant(constant.getValue(), constant.getType());
      })
      .Case([&](arith::NegFOp) { return builder.CreateFNeg(operands[0]); })
      .Case<arith::CmpFOp, arith::CmpIOp>([&](auto compare) {
        return builder.CreateCmp(predicateOf(compare), operands[0], operands[1]);
      })
      .Case([&](arith::SelectOp) {
        return builder.CreateSelect(operands[0], operands[1], operands[2]);
      })
      .Case([&](arith::IndexCastOp) { return builder.CreateSExtOrTrunc(operands[0], type); })
      .Case([&](arith::IndexCastUIOp) { return builder.CreateZExtOrTrunc(operands[0], type); })
      .Default([](Operation *) { return nullptr; });
}

llvm::Value *Translator::translateMath(Operation *op) {
  auto intrinsic = intrinsicOf(op);
  if (!intrinsic)
    return nullptr;
  return builder.CreateIntrinsic(*intrinsic, convert(op->getResultTypes().front()),
                                 lookup(op->getOperands()));
}

llvm::Value *Translator::translateVector(Operation *op) {
  if (op->getNumResults() != 1)
    return nullptr;
  SmallVector<llvm::Value *> operands = lookup(op->getOperands());
  llvm::Type *type = convert(op->getResultTypes().front());
  auto laneOf = [&](auto access) -> llvm::Value * {
    if (access.hasDynamicPosition())
      return operands.back();
    return builder.getInt32(access.getStaticPosition().front());
  };
  return llvm::TypeSwitch<Operation *, llvm::Value *>(op)
      .Case([&](vector::BroadcastOp broadcast) {
        llvm::Value *scalar = operands[0];
        if (scalar->getType()->isVectorTy())
          scalar = builder.CreateExtractElement(scalar, uint64_t{0});
        return builder.CreateVectorSplat(broadcast.getType().getNumElements(), scalar);
      })
      .Case([&](vector::StepOp) { return builder.CreateStepVector(type); })
      .Case([&](vector::ExtractOp extract) {
        return builder.CreateExtractElement(operands[0], laneOf(extract));
      })
      .Case([&](vector::InsertOp insert) {
        return builder.CreateInsertElement(operands[1], operands[0], laneOf(insert));
      })
      .Case([&](vector::FromElementsOp) {
        llvm::Value *result = llvm::PoisonValue::get(type);
        for (auto [lane, element] : llvm::enumerate(operands))
          result = builder.CreateInsertElement(result, element, lane);
        return result;
      })
      .Case([&](vector::ShuffleOp shuffle) -> llvm::Value * {
        if (operands[0]->getType() != operands[1]->getType())
          return nullptr;
        return builder.CreateShuffleVector(operands[0], operands[1],
                                           llvm::to_vector_of<int>(shuffle.getMask()));
      })
      .Case([&](vector::ExtractStridedSliceOp slice) {
        int first = int(cast<IntegerAttr>(slice.getOffsets()[0]).getInt());
        auto lanes = llvm::seq(first, first + int(slice.getType().getNumElements()));
        return builder.CreateShuffleVector(operands[0], llvm::to_vector(lanes));
      })
      .Case([&](vector::BitCastOp) { return builder.CreateBitCast(operands[0], type); })
      .Case([&](vector::FMAOp) { return translateMath(op); })
      .Case([&](vector::ReductionOp reduction) {
        return reduction.getAcc() ? nullptr
                                  : reduceLanes(builder, reduction.getKind(), operands[0]);
      })
      .Default([](Operation *) { return nullptr; });
}

} // namespace nnc
