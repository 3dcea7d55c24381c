// Prints the vectors of the `sample` dialect.
#pragma once

#include "dialects/nn/Ops.h"
#include "dialects/sample/Ops.h"
#include "targets/function/Languages.h"

namespace nnc::function {

/// What vectors need to know of the function around them.
class Memories {
public:
  virtual ~Memories() = default;

  /// As a float.
  virtual source::Expr element(Value memory, source::Expr index) = 0;
  /// Of the compact buffer.
  virtual source::Expr word(source::Expr index) = 0;
  /// Null for a table or a local array.
  virtual Operation *globalOf(Value memory) const = 0;
};

/// Each vector is a variable, which its `Expr` names.
class VectorPrinter {
public:
  VectorPrinter(source::Language &language, Memories &memories)
      : code(language.code), spell(language.spellings), memories(memories) {}
  virtual ~VectorPrinter() = default;

  virtual source::Expr load(sample::LoadVectorOp op) = 0;
  virtual source::Expr splat(sample::SplatOp op) = 0;
  virtual source::Expr apply(sample::ApplyOp op, ArrayRef<source::Expr> inputs) = 0;
  virtual source::Expr multiply(sample::ProductOp op, source::Expr input) = 0;
  /// `array` spells the element `$0`.
  virtual void store(sample::StoreVectorOp op, source::Expr vector, const std::string &array) = 0;

protected:
  void repeat(int64_t count, function_ref<void(source::Expr)> body);
  source::Expr literal(double number);

  source::Code &code;
  const source::Spellings &spell;
  Memories &memories;
};

/// As arrays of pairs.
std::unique_ptr<VectorPrinter> packedVectors(source::Language &language, Memories &memories,
                                             const Language &forms);
/// As GLSL's cooperative vectors. `weights` is the compact buffer, and `matrices` the host's
/// conversion of its matrices.
std::unique_ptr<VectorPrinter> cooperativeVectors(source::Language &language, Memories &memories,
                                                  std::string weights, std::string matrices);

} // namespace nnc::function
