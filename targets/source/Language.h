// What the printer needs to know of a language: a table of spellings, and how it holds memory.
//
// Each lane of a vector is a scalar of its own. An f32 or an f16 is held as a float, and an i1 as
// a truth value. Anything else is an unsigned word, whose arithmetic wraps and whose spare bits
// are zero.
#pragma once

#include "dialects/thread/Ops.h"
#include "targets/source/Code.h"

namespace nnc::source {

/// The operators of C need no entry. An empty entry is something that the language lacks.
struct Spellings {
  StringRef real, word, signedWord, truth;
  Declarations declarations;
  /// Of the counter, its first value, its end and its step. The second's end is a signed word.
  Spelling loop, signedLoop;
  /// A line before a loop, to ask that `{0}` trips become one.
  const char *unroll = nullptr;
  Spelling barrier;
  /// Of a value and a mask.
  Spelling shuffle;

  Spelling infinity, nan;
  /// A word that the language's compiler does not take for a constant. Needed where that compiler
  /// refuses constant expressions that overflow or divide by zero.
  Spelling atRunTime;

  /// Of a condition, the value if it holds, and the value if not.
  Spelling select;
  /// Conversions of values. Between the two kinds of word, they keep the bits.
  Spelling toReal, toWord, toSignedWord;
  Spelling realFromBits, bitsOfReal, halfFromBits, roundToHalf;

  Spelling isNan, abs, copySign, minNumber, maxNumber, roundEven;
  /// The device's own approximations.
  Spelling exp2, log2, rsqrt;
  /// The first may round twice.
  Spelling multiplyAdd, exactMultiplyAdd;

  Spelling floor = "floor($0)", ceil = "ceil($0)", sqrt = "sqrt($0)";
  /// By a word that is no literal.
  Spelling remainder = "$0 % $1";
  /// Of two words of one kind.
  Spelling min = "min($0, $1)", max = "max($0, $1)";
  /// The operators that join two truth values.
  StringRef both = "&", either = "|";
  bool hasHexFloats = true;
};

// Words that each language defines before a kernel's body.
constexpr const char *kThreadId = "thread_id", *kGroupId = "group_id", *kGroupCount = "group_count";
/// Only a language with matrices defines this one.
constexpr const char *kSubgroupId = "subgroup_id";

using Lanes = SmallVector<Expr, 4>;

/// `lanes` elements of a memory, from element `index + offset`.
struct Access {
  Value memory;
  Expr index;
  int64_t offset;
  Type element;
  int64_t lanes;
  /// May be null.
  Expr condition;
};

/// The matrices that a subgroup holds. Each is a single lane.
class Matrices {
public:
  virtual ~Matrices() = default;

  virtual std::string matrixType(Type element) const = 0;
  virtual Expr loadMatrix(const Access &first, int64_t stride, bool transposed) = 0;
  virtual void storeMatrix(const Access &first, int64_t stride, Expr matrix) = 0;
  /// `a * b + c`.
  virtual Expr multiplyMatrices(Expr a, Expr b, Expr c) = 0;
  /// From and to a thread's share, which has the same positions whatever the element.
  virtual Expr joinMatrix(ArrayRef<Expr> share, Type element) = 0;
  virtual Lanes splitMatrix(Expr matrix, Type element) = 0;
};

/// A language, as it prints one kernel.
class Language {
public:
  explicit Language(const Spellings &spellings)
      : spellings(spellings), code(spellings.declarations, spellings.word) {}
  virtual ~Language() = default;

  virtual Lanes load(const Access &access) = 0;
  virtual void store(const Access &access, ArrayRef<Expr> lanes) = 0;
  /// A call that combines `$1` with the word at the index `$0` and gives it as it was; and that
  /// index.
  virtual std::pair<std::string, Expr> atomic(thread::AtomicKind kind, const Access &access) = 0;
  virtual Expr launchConstant(int64_t position) = 0;
  /// `a * b + c` on pairs of f16, in one instruction; empty if the language has none.
  virtual Lanes packedMultiplyAdd(ArrayRef<Lanes> /*operands*/) { return {}; }
  /// Null if the language has none.
  virtual Matrices *matrices() { return nullptr; }
  /// A bound or a condition that leads to a barrier, and so is the same in all threads.
  virtual Expr uniform(Value /*value*/, Expr printed) { return printed; }

  /// Prints an op that only this language has, and gives its results' lanes; none if it has no such
  /// op.
  virtual std::optional<Lanes> printOwn(Operation * /*op*/, ArrayRef<Expr> /*operands*/) {
    return std::nullopt;
  }
  /// Comes before each op of the kernel's own block is printed.
  virtual void introduce(Operation * /*op*/) {}

  /// The whole file, around the kernel's body.
  virtual std::string file(StringRef symbol, const Code::Text &text) = 0;
  virtual int64_t sharedBytes() const = 0;

  StringRef typeOf(Type element) const {
    if (element.isF32() || element.isF16())
      return spellings.real;
    return element.isInteger(1) ? spellings.truth : spellings.word;
  }

  const Spellings &spellings;
  Code code;
};

inline int64_t laneCount(Type type) {
  auto vector = dyn_cast<VectorType>(type);
  return vector ? vector.getNumElements() : 1;
}

/// The scalar or vector that an access moves; null for any other op.
inline Type movedBy(Operation *op) {
  if (isa<thread::StoreOp, thread::AtomicOp>(op))
    return op->getOperandTypes().front();
  return isa<thread::LoadOp>(op) ? op->getResultTypes().front() : nullptr;
}

/// The bytes that a shared array takes, with its alignment.
inline int64_t allocatedBytes(thread::SharedOp array) {
  return roundUp(std::max<int64_t>(array.getCount(), 1) * bytesOf(array.getElement()), 16);
}

inline bool holdsBarrier(Operation *op) {
  return op->walk([](thread::BarrierOp) { return WalkResult::interrupt(); }).wasInterrupted();
}

} // namespace nnc::source
