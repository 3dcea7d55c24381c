#include "targets/vulkan/Scalars.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/ADT/TypeSwitch.h"

namespace nnc::vulkan {
namespace {

bool isRoundedInRegisters(Value narrow) {
  Operation *op = narrow.getDefiningOp();
  if (isa_and_present<arith::SelectOp, vector::ExtractOp, vector::FromElementsOp>(op))
    return llvm::any_of(op->getOperands(), isRoundedInRegisters);
  return isa_and_present<arith::TruncFOp>(op);
}

/// Whether `widening` follows a rounding that its users can tell. A relu's mask needs only the
/// sign.
bool needsRounding(Operation *widening) {
  auto testsSign = [](Operation *user) {
    auto compare = dyn_cast<arith::CmpFOp>(user);
    return compare && matchPattern(compare.getRhs(), m_AnyZeroFloat());
  };
  return isRoundedInRegisters(widening->getOperand(0)) &&
         !llvm::all_of(widening->getUsers(), testsSign);
}

class ScalarTranslator {
public:
  ScalarTranslator(ShaderBuilder &builder, Operation *op, ArrayRef<Value> operands)
      : builder(builder), op(op), operands(operands), a(operands.front()), b(operands.back()),
        from(getElementTypeOrSelf(op->getOperandTypes().front())),
        to(getElementTypeOrSelf(op->getResultTypes().front())), type(builder.laneType(to)) {}

  Value translate() {
    return llvm::TypeSwitch<Operation *, Value>(op)
        .Case([&](arith::AddFOp) { return as<spirv::FAddOp>(); })
        .Case([&](arith::SubFOp) { return as<spirv::FSubOp>(); })
        .Case([&](arith::MulFOp) { return as<spirv::FMulOp>(); })
        .Case([&](arith::DivFOp) { return as<spirv::FDivOp>(); })
        .Case([&](arith::NegFOp) { return as<spirv::FNegateOp>(); })
        .Case([&](arith::MinNumFOp) { return as<spirv::GLFMinOp>(); })
        .Case([&](arith::MaxNumFOp) { return as<spirv::GLFMaxOp>(); })
        .Case([&](arith::MinimumFOp) { return extremum<spirv::FOrdGreaterThanOp>(); })
        .Case([&](arith::MaximumFOp) { return extremum<spirv::FOrdLessThanOp>(); })
        .Case([&](math::AbsFOp) { return as<spirv::GLFAbsOp>(); })
        .Case([&](math::FloorOp) { return as<spirv::GLFloorOp>(); })
        .Case([&](math::CeilOp) { return as<spirv::GLCeilOp>(); })
        .Case([&](math::RoundEvenOp) { return as<spirv::GLRoundEvenOp>(); })
        .Case([&](math::SqrtOp) { return as<spirv::GLSqrtOp>(); })
        .Case([&](math::RsqrtOp) { return as<spirv::GLInverseSqrtOp>(); })
        .Case([&](math::Exp2Op) { return as<spirv::GLExp2Op>(); })
        .Case([&](math::Log2Op) { return as<spirv::GLLog2Op>(); })
        .Case([&](math::SinOp) { return as<spirv::GLSinOp>(); })
        .Case([&](math::CosOp) { return as<spirv::GLCosOp>(); })
        .Case([&](math::FmaOp) { return as<spirv::GLFmaOp>(); })
        .Case([&](math::CopySignOp) { return copySign(); })
        .Case([&](arith::AddIOp) { return as<spirv::IAddOp>(); })
        .Case([&](arith::SubIOp) { return as<spirv::ISubOp>(); })
        .Case([&](arith::MulIOp) { return as<spirv::IMulOp>(); })
        .Case([&](arith::DivSIOp) { return as<spirv::SDivOp>(); })
        .Case([&](arith::DivUIOp) { return as<spirv::UDivOp>(); })
        .Case([&](arith::RemUIOp) { return unsignedRemainder(); })
        .Case([&](arith::RemSIOp) { return signedRemainder(); })
        .Case([&](arith::MinSIOp) { return as<spirv::GLSMinOp>(); })
        .Case([&](arith::MaxSIOp) { return as<spirv::GLSMaxOp>(); })
        .Case([&](arith::MinUIOp) { return as<spirv::GLUMinOp>(); })
        .Case([&](arith::MaxUIOp) { return as<spirv::GLUMaxOp>(); })
        .Case([&](arith::ShLIOp) { return as<spirv::ShiftLeftLogicalOp>(); })
        .Case([&](arith::ShRUIOp) { return as<spirv::ShiftRightLogicalOp>(); })
        .Case([&](arith::ShRSIOp) { return as<spirv::ShiftRightArithmeticOp>(); })
        .Case([&](arith::AndIOp) { return ofEither<spirv::LogicalAndOp, spirv::BitwiseAndOp>(); })
        .Case([&](arith::OrIOp) { return ofEither<spirv::LogicalOrOp, spirv::BitwiseOrOp>(); })
        .Case([&](arith::XOrIOp) {
          return ofEither<spirv::LogicalNotEqualOp, spirv::BitwiseXorOp>();
        })
        .Case([&](arith::SelectOp) { return as<spirv::SelectOp>(); })
        .Case<arith::CmpFOp, arith::CmpIOp>([&](auto test) { return compare(test.getPredicate()); })
        .Case([&](arith::TruncFOp) {
          return to.isBF16() ? roundToBfloat() : as<spirv::FConvertOp>();
        })
        .Case([&](arith::ExtFOp) { return widenFloat(); })
        .Case([&](arith::FPToSIOp) { return narrow(as<spirv::ConvertFToSOp>()); })
        .Case([&](arith::FPToUIOp) { return narrow(as<spirv::ConvertFToUOp>()); })
        .Case([&](arith::SIToFPOp) {
          return builder.make<spirv::ConvertSToFOp>(type, signExtended());
        })
        .Case([&](arith::UIToFPOp) {
          return builder.make<spirv::ConvertUToFOp>(type, zeroExtended());
        })
        .Case([&](arith::ExtUIOp) { return zeroExtended(); })
        .Case([&](arith::ExtSIOp) { return narrow(signExtended()); })
        .Case([&](arith::TruncIOp) { return narrow(a); })
        .Case([&](arith::BitcastOp) { return builder.bitcast(a, type); })
        .Default([](Operation *) { return nullptr; });
  }

private:
  template <typename Op>
  Value as() {
    return builder.make<Op>(TypeRange(type), ValueRange(operands));
  }

  template <typename OfBooleans, typename OfIntegers>
  Value ofEither() {
    return from.isInteger(1) ? as<OfBooleans>() : as<OfIntegers>();
  }

  /// `FMin` and `FMax` may give either operand where one is NaN.
  template <typename Loses>
  Value extremum() {
    auto isNumber = [](Value value) {
      FloatAttr known;
      return matchPattern(value, m_Constant(&known)) && !known.getValue().isNaN();
    };
    if (isNumber(a))
      std::swap(a, b);
    Value takeSecond = builder.make<Loses>(a, b);
    if (!isNumber(b))
      takeSecond = builder.make<spirv::LogicalOrOp>(takeSecond, builder.make<spirv::IsNanOp>(b));
    return builder.select(takeSecond, b, a);
  }

  Value copySign() {
    Type word = builder.getI32Type();
    Value magnitude = builder.lowBits(builder.bitcast(a, word), 31);
    Value sign =
        builder.make<spirv::BitwiseAndOp>(builder.bitcast(b, word), builder.integer(INT32_MIN));
    return builder.bitcast(builder.make<spirv::BitwiseOrOp>(magnitude, sign), type);
  }

  /// A driver divides by a variable in a dozen slow instructions. Here only the reciprocal takes
  /// those, once for all remainders that share it, and gives a quotient that is at most 1 too low.
  Value unsignedRemainder() {
    if (matchPattern(b, m_Constant()) || !builder.hasFloatControls())
      return as<spirv::UModOp>();
    Value reciprocal = builder.make<spirv::UDivOp>(builder.integer(-1), b);
    Value product = builder.make<spirv::UMulExtendedOp>(a, reciprocal);
    Value quotient = builder.make<spirv::CompositeExtractOp>(product, ArrayRef<int32_t>{1});
    Value rest = builder.make<spirv::ISubOp>(a, builder.make<spirv::IMulOp>(quotient, b));
    return builder.make<spirv::GLUMinOp>(rest, builder.make<spirv::ISubOp>(rest, b));
  }

  /// Vulkan leaves `SRem` of a negative number undefined.
  Value signedRemainder() {
    return builder.make<spirv::ISubOp>(a, builder.make<spirv::IMulOp>(as<spirv::SDivOp>(), b));
  }

  Value compare(arith::CmpIPredicate predicate) {
    using enum arith::CmpIPredicate;
    switch (predicate) {
    case eq:
      return ofEither<spirv::LogicalEqualOp, spirv::IEqualOp>();
    case ne:
      return ofEither<spirv::LogicalNotEqualOp, spirv::INotEqualOp>();
    case slt:
      return as<spirv::SLessThanOp>();
    case sle:
      return as<spirv::SLessThanEqualOp>();
    case sgt:
      return as<spirv::SGreaterThanOp>();
    case sge:
      return as<spirv::SGreaterThanEqualOp>();
    case ult:
      return as<spirv::ULessThanOp>();
    case ule:
      return as<spirv::ULessThanEqualOp>();
    case ugt:
      return as<spirv::UGreaterThanOp>();
    case uge:
      return as<spirv::UGreaterThanEqualOp>();
    }
    llvm_unreachable("unknown predicate");
  }

  Value compare(arith::CmpFPredicate predicate) {
    using enum arith::CmpFPredicate;
    auto eitherIsNan = [&] {
      Value first = builder.make<spirv::IsNanOp>(a);
      return builder.make<spirv::LogicalOrOp>(first, builder.make<spirv::IsNanOp>(b));
    };
    switch (predicate) {
    case OEQ:
      return as<spirv::FOrdEqualOp>();
    case ONE:
      return as<spirv::FOrdNotEqualOp>();
    case OLT:
      return as<spirv::FOrdLessThanOp>();
    case OLE:
      return as<spirv::FOrdLessThanEqualOp>();
    case OGT:
      return as<spirv::FOrdGreaterThanOp>();
    case OGE:
      return as<spirv::FOrdGreaterThanEqualOp>();
    case UEQ:
      return as<spirv::FUnordEqualOp>();
    case UNE:
      return as<spirv::FUnordNotEqualOp>();
    case ULT:
      return as<spirv::FUnordLessThanOp>();
    case ULE:
      return as<spirv::FUnordLessThanEqualOp>();
    case UGT:
      return as<spirv::FUnordGreaterThanOp>();
    case UGE:
      return as<spirv::FUnordGreaterThanEqualOp>();
    case UNO:
      return eitherIsNan();
    case ORD:
      return builder.make<spirv::LogicalNotOp>(eitherIsNan());
    case AlwaysFalse:
    case AlwaysTrue:
      return builder.constant(builder.getBoolAttr(predicate == AlwaysTrue));
    }
    llvm_unreachable("unknown predicate");
  }

  /// NVIDIA's driver converts to bf16 toward zero, which biases every matmul. So it gets a value
  /// that is rounded already. Adding half of the last place as a float keeps infinities and NaN.
  Value roundToBfloat() {
    if (auto widened = a.getDefiningOp<spirv::FConvertOp>();
        widened && widened.getOperand().getType() == type)
      return widened.getOperand();
    auto highBits = [&](Value value, int count) {
      Value bits = builder.bitcast(value, builder.getI32Type());
      Value mask = builder.integer(-(int64_t{1} << (32 - count)));
      return builder.bitcast(builder.make<spirv::BitwiseAndOp>(bits, mask), from);
    };
    constexpr int kSignAndExponent = 9;
    Value halfPlace = builder.constant(builder.getF32FloatAttr(0x1p-8));
    Value raised = builder.make<spirv::GLFmaOp>(from, highBits(a, kSignAndExponent), halfPlace, a);
    return builder.make<spirv::FConvertOp>(type, highBits(raised, 16));
  }

  // NVIDIA's driver deletes a conversion to f16 and back, whatever the float controls. It cannot
  // see through this, which only changes one NaN into another.
  Value fencedHalf() {
    Type pair = VectorType::get(2, from);
    Value both = builder.make<spirv::CompositeConstructOp>(pair, ValueRange{a, a});
    Value bits = builder.make<spirv::GLUMinOp>(builder.bitcast(both, builder.getI32Type()),
                                               builder.integer(-2));
    return builder.make<spirv::CompositeExtractOp>(builder.bitcast(bits, pair),
                                                   ArrayRef<int32_t>{0});
  }

  Value widenFloat() {
    if (builder.hasNarrow(from) && from.isF16() && needsRounding(op))
      return builder.make<spirv::FConvertOp>(type, fencedHalf());
    if (builder.hasNarrow(from))
      return as<spirv::FConvertOp>();
    if (from.isBF16())
      return builder.bitcast(builder.shiftLeft(a, 16), type);
    Value pair = builder.make<spirv::GLUnpackHalf2x16Op>(VectorType::get(2, type), a);
    return builder.make<spirv::CompositeExtractOp>(pair, ArrayRef<int32_t>{0});
  }

  Value zeroExtended() {
    return from.isInteger(1) ? builder.select(a, builder.integer(1), builder.integer(0)) : a;
  }

  Value signExtended() {
    unsigned spare = 32 - from.getIntOrFloatBitWidth();
    if (!spare)
      return a;
    return builder.make<spirv::ShiftRightArithmeticOp>(builder.shiftLeft(zeroExtended(), spare),
                                                       builder.integer(spare));
  }

  /// From an i32 to the result's type.
  Value narrow(Value word) {
    Value low = builder.lowBits(word, to.getIntOrFloatBitWidth());
    return to.isInteger(1) ? builder.make<spirv::INotEqualOp>(low, builder.integer(0)) : low;
  }

  ShaderBuilder &builder;
  Operation *op;
  ArrayRef<Value> operands;
  Value a, b;
  /// The elements of the first operand and the result in thread code, and the result's type here.
  Type from, to, type;
};

} // namespace

Value translateConstant(ShaderBuilder &builder, TypedAttr value) {
  if (builder.laneType(value.getType()) == value.getType())
    return builder.constant(value);
  auto real = dyn_cast<FloatAttr>(value);
  APInt bits = real ? real.getValue().bitcastToAPInt() : cast<IntegerAttr>(value).getValue();
  return builder.integer(int64_t(bits.getZExtValue()));
}

Value translateScalar(ShaderBuilder &builder, Operation *op, ArrayRef<Value> operands) {
  return ScalarTranslator(builder, op, operands).translate();
}

} // namespace nnc::vulkan
