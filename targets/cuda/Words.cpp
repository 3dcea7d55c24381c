#include "targets/cuda/Words.h"

#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Support/FormatVariadic.h"

namespace nnc::cuda {
namespace {

namespace pm = llvm::PatternMatch;
using llvm::CmpInst;

unsigned laneCount(llvm::Type *type) {
  auto *vector = dyn_cast<llvm::FixedVectorType>(type);
  return vector ? vector->getNumElements() : 1;
}

llvm::Type *pairOf(llvm::Type *element) { return llvm::FixedVectorType::get(element, 2); }

/// The pair that has these lanes, if one exists.
llvm::Value *findPair(llvm::Value *low, llvm::Value *high) {
  llvm::Value *whole = nullptr;
  bool found = pm::match(low, pm::m_ExtractElt(pm::m_Value(whole), pm::m_Zero())) &&
               pm::match(high, pm::m_ExtractElt(pm::m_Specific(whole), pm::m_One()));
  return found && laneCount(whole->getType()) == 2 ? whole : nullptr;
}

/// x, where `value` is max(x, 0); else null.
llvm::Value *inputOfRelu(llvm::Value *value) {
  llvm::Value *input = nullptr;
  auto relu = pm::m_Intrinsic<llvm::Intrinsic::maximum>(pm::m_Value(input), pm::m_AnyZeroFP());
  return pm::match(value, relu) ? input : nullptr;
}

/// `kept` where `tested` stands in this relation to 0, and else 0, as in the gradient of a relu.
struct Masked {
  llvm::Value *kept, *tested;
  CmpInst::Predicate relation;
};

std::optional<Masked> matchMasked(llvm::Value *value) {
  auto *select = dyn_cast<llvm::SelectInst>(value);
  auto *test = select ? dyn_cast<llvm::FCmpInst>(select->getCondition()) : nullptr;
  if (!test || !pm::match(test->getOperand(1), pm::m_AnyZeroFP()))
    return std::nullopt;
  if (pm::match(select->getFalseValue(), pm::m_PosZeroFP()))
    return Masked{select->getTrueValue(), test->getOperand(0), test->getPredicate()};
  if (pm::match(select->getTrueValue(), pm::m_PosZeroFP()))
    return Masked{select->getFalseValue(), test->getOperand(0), test->getInversePredicate()};
  return std::nullopt;
}

/// LLVM's `ogt` and `ugt` are PTX's `gt` and `gtu`.
std::optional<std::string> ptxNameOf(CmpInst::Predicate relation) {
  StringRef name = CmpInst::getPredicateName(relation);
  if (!llvm::is_contained({"gt", "ge", "lt", "le", "eq", "ne"}, name.drop_front()))
    return std::nullopt;
  return name.drop_front().str() + (CmpInst::isUnordered(relation) ? "u" : "");
}

} // namespace

Values Words::lanesOf(llvm::Value *value) {
  if (!value->getType()->isVectorTy())
    return {value};
  Values lanes;
  for (unsigned lane : llvm::seq(laneCount(value->getType()))) {
    llvm::Value *known = llvm::findScalarElement(value, lane);
    lanes.push_back(known ? known : builder.CreateExtractElement(value, lane));
  }
  return lanes;
}

llvm::Value *Words::insertLanes(llvm::Type *type, ArrayRef<llvm::Value *> lanes) {
  if (!type->isVectorTy())
    return lanes.front();
  llvm::Value *vector = llvm::PoisonValue::get(type);
  for (auto [position, lane] : llvm::enumerate(lanes))
    vector = builder.CreateInsertElement(vector, lane, position);
  return vector;
}

llvm::Value *Words::fromLanes(llvm::Type *type, ArrayRef<llvm::Value *> lanes) {
  if (!type->getScalarType()->is16bitFPTy() || lanes.size() % 2 != 0)
    return insertLanes(type, lanes);
  if (lanes.size() == 2)
    return pair(lanes[0], lanes[1]);
  Values paired;
  for (size_t lane = 0; lane < lanes.size(); lane += 2)
    paired.append(lanesOf(pair(lanes[lane], lanes[lane + 1])));
  return insertLanes(type, paired);
}

Values Words::wordsOf(llvm::Value *value) {
  llvm::Type *type = value->getType();
  unsigned bits = type->getPrimitiveSizeInBits(), laneBits = type->getScalarSizeInBits();
  llvm::Type *word = builder.getIntNTy(std::min(bits, 32U));
  if (!type->isVectorTy() || type == pairOf(builder.getHalfTy()) ||
      type == pairOf(builder.getBFloatTy()))
    return {builder.CreateBitCast(value, word)};

  Values lanes = lanesOf(value), words;
  size_t perWord = word->getIntegerBitWidth() / laneBits;
  for (ArrayRef rest(lanes); !rest.empty(); rest = rest.drop_front(perWord)) {
    if (perWord == 1) {
      words.push_back(builder.CreateBitCast(rest[0], word));
    } else if (type->isFPOrFPVectorTy()) {
      words.push_back(builder.CreateBitCast(pair(rest[0], rest[1]), word));
    } else {
      llvm::Value *joined = builder.CreateZExt(rest[0], word);
      for (size_t lane : llvm::seq<size_t>(1, perWord))
        joined = builder.CreateOr(
            joined, builder.CreateShl(builder.CreateZExt(rest[lane], word), lane * laneBits));
      words.push_back(joined);
    }
  }
  return words;
}

llvm::Value *Words::fromWords(llvm::Type *type, ArrayRef<llvm::Value *> words) {
  llvm::Type *element = type->getScalarType();
  if (!type->isVectorTy() || (element->is16bitFPTy() && words.size() == 1))
    return builder.CreateBitCast(words.front(), type);

  Values lanes;
  size_t perWord = laneCount(type) / words.size();
  for (llvm::Value *word : words) {
    if (perWord == 1)
      lanes.push_back(builder.CreateBitCast(word, element));
    else if (element->isFloatingPointTy())
      lanes.append(lanesOf(builder.CreateBitCast(word, pairOf(element))));
    else
      for (size_t lane : llvm::seq(perWord))
        lanes.push_back(builder.CreateTrunc(
            builder.CreateLShr(word, lane * element->getIntegerBitWidth()), element));
  }
  return insertLanes(type, lanes);
}

bool Words::canCompare(llvm::Type *type) const {
  return (type->isHalfTy() && capability >= 53) || (type->isBFloatTy() && capability >= 90);
}

llvm::Value *Words::compare(CmpInst::Predicate predicate, llvm::Value *a, llvm::Value *b) {
  if (isa<llvm::Constant>(a) && !isa<llvm::Constant>(b))
    return compare(CmpInst::getSwappedPredicate(predicate), b, a);
  llvm::Value *narrow = nullptr;
  if (pm::match(a, pm::m_FPExt(pm::m_Value(narrow))) && pm::match(b, pm::m_AnyZeroFP()) &&
      canCompare(narrow->getType()))
    return builder.CreateFCmp(predicate, narrow, llvm::Constant::getNullValue(narrow->getType()));
  return builder.CreateFCmp(predicate, a, b);
}

llvm::Value *Words::pair(llvm::Value *low, llvm::Value *high) {
  if (llvm::Value *existing = findPair(low, high))
    return existing;
  llvm::Value *wideLow = nullptr, *wideHigh = nullptr;
  if (capability >= 80 && pm::match(low, pm::m_FPTrunc(pm::m_Value(wideLow))) &&
      pm::match(high, pm::m_FPTrunc(pm::m_Value(wideHigh))))
    return roundPair(low->getType(), wideLow, wideHigh);
  return insertLanes(pairOf(low->getType()), {low, high});
}

llvm::Value *Words::roundPair(llvm::Type *element, llvm::Value *low, llvm::Value *high) {
  using namespace llvm::Intrinsic;
  if (llvm::Value *masked = roundMaskedPair(element, low, high))
    return masked;
  bool isHalf = element->isHalfTy();
  if (inputOfRelu(low) && inputOfRelu(high))
    return builder.CreateIntrinsic(isHalf ? nvvm_ff2f16x2_rn_relu : nvvm_ff2bf16x2_rn_relu,
                                   {inputOfRelu(high), inputOfRelu(low)});
  return builder.CreateIntrinsic(isHalf ? nvvm_ff2f16x2_rn : nvvm_ff2bf16x2_rn, {high, low});
}

void Words::roundInPairs(llvm::Function &function) {
  for (llvm::Instruction &widened : llvm::instructions(function)) {
    llvm::Value *wide = nullptr;
    if (!pm::match(&widened, pm::m_FPExt(pm::m_FPTrunc(pm::m_Value(wide)))) ||
        !widened.getOperand(0)->getType()->isBFloatTy() || capability < 80)
      continue;
    builder.SetInsertPoint(&widened);
    llvm::Value *zero = llvm::ConstantFP::getZero(wide->getType());
    widened.replaceAllUsesWith(
        builder.CreateBitCast(roundPair(builder.getBFloatTy(), zero, wide), wide->getType()));
  }
}

llvm::Value *Words::roundMaskedPair(llvm::Type *element, llvm::Value *low, llvm::Value *high) {
  std::optional<Masked> first = matchMasked(low), second = matchMasked(high);
  if (!first || !second || first->relation != second->relation ||
      !canCompare(first->tested->getType()))
    return nullptr;
  llvm::Value *tested = findPair(first->tested, second->tested);
  std::optional<std::string> relation = ptxNameOf(first->relation);
  if (!tested || !relation)
    return nullptr;

  // `set` gives 16 ones for each lane that passes.
  llvm::Type *word = builder.getInt32Ty();
  std::string text = llvm::formatv("set.{0}.u32.{1}x2 $0, $1, $2;", *relation,
                                   first->tested->getType()->isHalfTy() ? "f16" : "bf16");
  auto *set = llvm::InlineAsm::get(llvm::FunctionType::get(word, {word, word}, false), text,
                                   "=r,r,r", false);
  llvm::CallInst *mask =
      builder.CreateCall(set, {builder.CreateBitCast(tested, word), builder.getInt32(0)});
  mask->setDoesNotAccessMemory();
  llvm::Value *rounded = builder.CreateBitCast(roundPair(element, first->kept, second->kept), word);
  return builder.CreateBitCast(builder.CreateAnd(rounded, mask), pairOf(element));
}

} // namespace nnc::cuda
