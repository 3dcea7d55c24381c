#include "targets/source/Scalars.h"

#include "dialects/nnc/Dialect.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

#include <bit>
#include <charconv>
#include <cmath>

namespace nnc::source {
namespace {

class ScalarPrinter {
public:
  ScalarPrinter(Language &language, Operation *op, ArrayRef<Expr> lanes)
      : language(language), code(language.code), spell(language.spellings), op(op), operands(lanes),
        from(getElementTypeOrSelf(op->getOperandTypes().front())),
        to(getElementTypeOrSelf(op->getResultTypes().front())) {
    if (!spell.atRunTime.pattern.empty())
      hideConstants();
    a = operands.front();
    b = operands.back();
  }

  Expr print() {
    return llvm::TypeSwitch<Operation *, Expr>(op)
        .Case<arith::AddFOp, arith::AddIOp>([&](auto) { return as("$0 + $1"); })
        .Case<arith::SubFOp, arith::SubIOp>([&](auto) { return as("$0 - $1"); })
        .Case<arith::MulFOp, arith::MulIOp>([&](auto) { return as("$0 * $1"); })
        .Case<arith::DivFOp, arith::DivUIOp>([&](auto) { return as("$0 / $1"); })
        .Case([&](arith::NegFOp) { return as("-$0"); })
        .Case([&](arith::MinNumFOp) { return as(spell.minNumber); })
        .Case([&](arith::MaxNumFOp) { return as(spell.maxNumber); })
        .Case([&](arith::MinimumFOp) { return extremum("$0 > $1"); })
        .Case([&](arith::MaximumFOp) { return extremum("$0 < $1"); })
        .Case([&](math::AbsFOp) { return as(spell.abs); })
        .Case([&](math::FloorOp) { return as(spell.floor); })
        .Case([&](math::CeilOp) { return as(spell.ceil); })
        .Case([&](math::RoundEvenOp) { return as(spell.roundEven); })
        .Case([&](math::SqrtOp) { return as(spell.sqrt); })
        .Case([&](math::RsqrtOp) { return as(spell.rsqrt); })
        .Case([&](math::Exp2Op) { return as(spell.exp2); })
        .Case([&](math::Log2Op) { return as(spell.log2); })
        .Case([&](math::CopySignOp) { return as(spell.copySign); })
        .Case([&](math::FmaOp) {
          return as(attr::Exact::of(op) ? spell.exactMultiplyAdd : spell.multiplyAdd);
        })
        .Case([&](arith::RemUIOp) { return as(b->bits ? "$0 % $1" : spell.remainder); })
        .Case([&](arith::DivSIOp) { return ofSigned("$0 / $1"); })
        .Case([&](arith::RemSIOp) { return signedRemainder(); })
        .Case([&](arith::MinSIOp) { return ofSigned(spell.min); })
        .Case([&](arith::MaxSIOp) { return ofSigned(spell.max); })
        .Case([&](arith::MinUIOp) { return as(spell.min); })
        .Case([&](arith::MaxUIOp) { return as(spell.max); })
        .Case([&](arith::ShLIOp) { return as("$0 << $1"); })
        .Case([&](arith::ShRUIOp) { return as("$0 >> $1"); })
        .Case([&](arith::ShRSIOp) { return shiftSigned(a, b); })
        .Case([&](arith::AndIOp) { return as(to.isInteger(1) ? both() : "$0 & $1"); })
        .Case([&](arith::OrIOp) { return as(to.isInteger(1) ? either() : "$0 | $1"); })
        .Case([&](arith::XOrIOp) { return exclusiveOr(); })
        // WGSL would take `a < b, c > d` in a call for a template's arguments.
        .Case([&](arith::SelectOp) {
          return as(to.isInteger(1) ? either("(" + both() + ")", "(" + both("!$0", "$2") + ")")
                                    : spell.select);
        })
        .Case<arith::CmpFOp, arith::CmpIOp>([&](auto test) { return compare(test.getPredicate()); })
        .Case([&](arith::TruncFOp) { return to.isF16() ? roundToHalf() : nullptr; })
        .Case([&](arith::ExtFOp) {
          return from.isF16() ? a : real(spell.realFromBits, code.shiftLeft(a, 16));
        })
        .Case([&](arith::FPToSIOp) {
          return narrow(word(spell.toWord, code.pure(spell.signedWord, spell.toSignedWord, a)));
        })
        .Case([&](arith::FPToUIOp) { return narrow(word(spell.toWord, a)); })
        .Case(
            [&](arith::SIToFPOp) { return real(spell.toReal, asSigned(language, signExtended())); })
        .Case([&](arith::UIToFPOp) { return real(spell.toReal, a); })
        .Case([&](arith::ExtUIOp) { return zeroExtended(); })
        .Case([&](arith::ExtSIOp) { return narrow(signExtended()); })
        .Case([&](arith::TruncIOp) { return narrow(a); })
        .Case([&](arith::BitcastOp) { return bitcast(); })
        .Default([](Operation *) { return nullptr; });
  }

private:
  Expr as(const Spelling &spelling) {
    return spelling.pattern.empty() ? nullptr : code.pure(language.typeOf(to), spelling, operands);
  }
  Expr real(const Spelling &spelling, ArrayRef<Expr> of) {
    return code.pure(spell.real, spelling, of);
  }
  Expr word(const Spelling &spelling, ArrayRef<Expr> of) {
    return code.pure(spell.word, spelling, of);
  }
  Expr truth(const Spelling &spelling, ArrayRef<Expr> of) {
    return code.pure(spell.truth, spelling, of);
  }

  std::string both(const Twine &x = "$0", const Twine &y = "$1") const {
    return (x + " " + spell.both + " " + y).str();
  }
  std::string either(const Twine &x = "$0", const Twine &y = "$1") const {
    return (x + " " + spell.either + " " + y).str();
  }

  /// Leaves nothing that could fail if it were evaluated when the text is compiled.
  void hideConstants() {
    Expr &last = operands.back();
    if (!last->bits)
      return;
    bool divides = isa<arith::DivUIOp, arith::DivSIOp, arith::RemUIOp, arith::RemSIOp>(op);
    bool shifts = isa<arith::ShLIOp, arith::ShRUIOp, arith::ShRSIOp>(op);
    if ((divides && *last->bits == 0) || (shifts && *last->bits >= 32) ||
        llvm::all_of(operands, [](Expr operand) { return operand->bits.has_value(); })) {
      StringRef type = language.typeOf(getElementTypeOrSelf(op->getOperands().back()));
      last = word(spell.atRunTime, code.word(*last->bits));
      if (type != spell.word)
        last = type == spell.real ? real(spell.realFromBits, last) : truth("$0 != 0u", last);
    }
  }

  Expr roundToHalf() {
    bool isWidened = a->operands.size() == 1 && a->operands.front()->type == "f16";
    return isWidened ? a : as(spell.roundToHalf);
  }

  Expr ofSigned(const Spelling &spelling) {
    return word(spell.toWord, code.pure(spell.signedWord, spelling,
                                        {asSigned(language, a), asSigned(language, b)}));
  }

  Expr shiftSigned(Expr x, Expr count) {
    // A bare literal would have no type in WGSL.
    Expr typed = code.pure(spell.signedWord, spell.toSignedWord, x);
    return word(spell.toWord, code.pure(spell.signedWord, "$0 >> $1", {typed, count}));
  }

  /// Drivers disagree on `%` of a negative number.
  Expr signedRemainder() { return word("$0 - $1 * $2", {a, ofSigned("$0 / $1"), b}); }

  Expr exclusiveOr() {
    if (!to.isInteger(1))
      return as("$0 ^ $1");
    return b->bits == 1 ? truth("!$0", a) : as("$0 != $1");
  }

  /// The languages' own functions may give the other operand where one is NaN.
  Expr extremum(const Spelling &loses) {
    auto isNumber = [](Expr x) { return x->bits && !std::isnan(std::bit_cast<float>(*x->bits)); };
    if (isNumber(a))
      std::swap(a, b);
    Expr takeSecond = truth(loses, {a, b});
    if (!isNumber(b))
      takeSecond = truth(either(), {takeSecond, truth(spell.isNan, b)});
    return real(spell.select, {takeSecond, b, a});
  }

  Expr compare(arith::CmpIPredicate predicate) {
    auto signedly = [&](const Spelling &spelling) {
      return truth(spelling, {asSigned(language, a), asSigned(language, b)});
    };
    using enum arith::CmpIPredicate;
    switch (predicate) {
    case eq:
      return as("$0 == $1");
    case ne:
      return as("$0 != $1");
    case slt:
      return signedly("$0 < $1");
    case sle:
      return signedly("$0 <= $1");
    case sgt:
      return signedly("$0 > $1");
    case sge:
      return signedly("$0 >= $1");
    case ult:
      return as("$0 < $1");
    case ule:
      return as("$0 <= $1");
    case ugt:
      return as("$0 > $1");
    case uge:
      return as("$0 >= $1");
    }
    llvm_unreachable("unknown predicate");
  }

  /// No float meets `!=`, which some compilers make false of a NaN.
  Expr compare(arith::CmpFPredicate predicate) {
    auto opposite = [&](arith::CmpFPredicate other) { return truth("!$0", compare(other)); };
    using enum arith::CmpFPredicate;
    // A driver that may assume numbers takes these for true.
    if (op->getOperand(0) == op->getOperand(1) && llvm::is_contained({OEQ, OLE, OGE}, predicate))
      return truth("!$0", truth(spell.isNan, a));
    switch (predicate) {
    case OEQ:
      return as("$0 == $1");
    case ONE:
      return as(either("($0 < $1)", "($0 > $1)"));
    case OLT:
      return as("$0 < $1");
    case OLE:
      return as("$0 <= $1");
    case OGT:
      return as("$0 > $1");
    case OGE:
      return as("$0 >= $1");
    case UNO:
      return truth(either(), {truth(spell.isNan, a), truth(spell.isNan, b)});
    case AlwaysFalse:
      return code.atom("false", 0);
    case UEQ:
      return opposite(ONE);
    case UNE:
      return opposite(OEQ);
    case ULT:
      return opposite(OGE);
    case ULE:
      return opposite(OGT);
    case UGT:
      return opposite(OLE);
    case UGE:
      return opposite(OLT);
    case ORD:
      return opposite(UNO);
    case AlwaysTrue:
      return opposite(AlwaysFalse);
    }
    llvm_unreachable("unknown predicate");
  }

  Expr bitcast() {
    if (language.typeOf(from) == language.typeOf(to))
      return a;
    if (from.isF16())
      return nullptr;
    return as(to.isF16() ? spell.halfFromBits : to.isF32() ? spell.realFromBits : spell.bitsOfReal);
  }

  Expr zeroExtended() { return from.isInteger(1) ? word(spell.toWord, a) : a; }

  Expr signExtended() {
    unsigned spare = 32 - from.getIntOrFloatBitWidth();
    return spare ? shiftSigned(code.shiftLeft(zeroExtended(), spare), code.word(spare)) : a;
  }

  /// From a word to the result's type.
  Expr narrow(Expr x) {
    Expr low = code.lowBits(x, to.getIntOrFloatBitWidth());
    return to.isInteger(1) ? truth("$0 != 0u", low) : low;
  }

  Language &language;
  Code &code;
  const Spellings &spell;
  Operation *op;
  SmallVector<Expr, 3> operands;
  Expr a, b;
  /// The elements of the first operand and of the result.
  Type from, to;
};

} // namespace

std::string realLiteral(float value, bool hasHexFloats) {
  std::array<char, 32> digits{};
  char *first = digits.data(), *last = first + digits.size();
  std::string text(first, std::to_chars(first, last, value).ptr);
  double wide = 0;
  std::from_chars(text.data(), text.data() + text.size(), wide);
  bool isMisread = std::abs(wide) > std::numeric_limits<float>::max() || float(wide) != value;
  if (isMisread && !hasHexFloats) {
    text.assign(first, std::to_chars(first, last, double(value)).ptr);
  } else if (isMisread) {
    text.assign(first, std::to_chars(first, last, value, std::chars_format::hex).ptr);
    text.insert(std::signbit(value), "0x");
  }
  return text + (text.find_first_of(".ep") == std::string::npos ? ".0f" : "f");
}

Expr asSigned(Language &language, Expr word) {
  const Spellings &spell = language.spellings;
  // The lowest number has no literal.
  if (word->bits && int32_t(*word->bits) != INT32_MIN)
    return language.code.atom(std::to_string(int32_t(*word->bits)), word->bits);
  if (word->spelling.pattern == spell.toWord.pattern && word->operands[0]->type == spell.signedWord)
    return word->operands[0];
  return language.code.pure(spell.signedWord, spell.toSignedWord, word);
}

Expr printConstant(Language &language, TypedAttr value) {
  Code &code = language.code;
  if (auto integer = dyn_cast<IntegerAttr>(value)) {
    auto bits = uint32_t(integer.getValue().getZExtValue());
    return value.getType().isInteger(1) ? code.atom(bits ? "true" : "false", bits)
                                        : code.word(bits);
  }
  APFloat exact = cast<FloatAttr>(value).getValue();
  if (value.getType().isBF16())
    return code.word(exact.bitcastToAPInt().getZExtValue());

  float number = exact.convertToFloat();
  Spelling spelling = std::isnan(number)   ? language.spellings.nan
                      : std::isinf(number) ? language.spellings.infinity
                                           : realLiteral(number, language.spellings.hasHexFloats);
  if (std::isinf(number) && number < 0)
    spelling.pattern.insert(0, "-");
  return code.atom(spelling, std::bit_cast<uint32_t>(number));
}

Expr printScalar(Language &language, Operation *op, ArrayRef<Expr> operands) {
  return ScalarPrinter(language, op, operands).print();
}

} // namespace nnc::source
