// Thread code's untyped memory as WGSL's typed arrays.
//
// A binding or a shared array has one type in a kernel: an array of *units* as wide as its widest
// access. A unit is a *word* or several. A word is an element, or a u32 that packs elements.
//
// | the narrowest store | a unit is | because |
// |---|---|---|
// | a unit | `vec4<u32>` | |
// | a word | `array<u32, 4>` | a store to part of a vector may write all of it |
// | less than a word | `atomic<u32>` | other threads may write the rest of the word |
//
// An array that gets atomic adds holds `atomic<u32>` too. In a kernel with packed arithmetic, an
// array of nothing but f16 holds `vec4<f16>`, since not every compiler can bitcast a word to a
// pair.
#pragma once

#include "targets/source/Language.h"

namespace nnc::webgpu {

class Memory {
public:
  /// `hasHalf` says whether WGSL's f16 may be used.
  Memory(source::Language &language, thread::KernelOp kernel, bool hasHalf);

  source::Lanes load(const source::Access &access);
  void store(const source::Access &access, ArrayRef<source::Expr> lanes);
  std::pair<std::string, source::Expr> atomic(thread::AtomicKind kind,
                                              const source::Access &access);
  source::Expr launchConstant(int64_t position);

  /// At the top of the file.
  std::string declarations;
  int64_t sharedBytes = 0;

private:
  struct Array {
    std::string name;
    /// `f32`, `u32` or `f16`.
    StringRef word;
    int64_t wordsPerUnit;
    bool isVector, isAtomic;

    int64_t wordBytes() const { return word == "f16" ? 2 : 4; }
    int64_t unitBytes() const { return wordsPerUnit * wordBytes(); }
    std::string unitType() const;
  };
  /// A unit or a word: a pattern, and the indices that it starts with.
  struct LValue {
    std::string pattern, type;
    SmallVector<source::Expr, 3> indices;
  };

  const Array &addArray(Value memory, StringRef prefix, bool mayHoldHalves, bool packsHalves);
  SmallVector<LValue> placesOf(const source::Access &access);
  source::Expr positionIn(int64_t bytes, const source::Access &access);
  source::Expr bitPosition(const source::Access &access);
  source::Lanes unpack(ArrayRef<source::Expr> words, const source::Access &access);
  source::Lanes pack(ArrayRef<source::Expr> lanes, const source::Access &access);

  source::Code &code;
  const source::Spellings &spell;
  DenseMap<Value, Array> arrays;
};

} // namespace nnc::webgpu
