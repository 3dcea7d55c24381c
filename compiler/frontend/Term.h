// What an expression stands for while a model is compiled.
#pragma once

#include "compiler/frontend/Limits.h"
#include "compiler/frontend/MergedAxes.h"
#include "compiler/frontend/Syntax.h"

#include <variant>

namespace nnc::frontend {

using nn::Expr;
using nn::kBatch;
using nn::MapKind;
using nn::ReduceKind;
using nn::Shape;

/// `batch` or a multiple of it: a size in a shape, and an i32 anywhere else.
struct BatchSize {
  int64_t multiple = 1;
};

/// A nested list of numbers, laid flat.
struct Array {
  Shape shape;
  std::vector<Number> elements;
};

/// A tensor here is f32, i32, ui8 or i1. Each `what` names the term in an error.
class Term {
public:
  using List = std::vector<Term>;

  Term(Number number) : content(number) {}
  Term(BatchSize batch) : content(batch) {}
  Term(Expr tensor) : content(tensor) {}
  Term(List list) : content(std::move(list)) {}

  const Number *ifNumber() const { return std::get_if<Number>(&content); }
  const Expr *ifTensor() const { return std::get_if<Expr>(&content); }
  const List *ifList() const { return std::get_if<List>(&content); }
  const BatchSize *ifBatch() const { return std::get_if<BatchSize>(&content); }

  Number constant(StringRef what) const;
  /// A finite number from `least` to `most`.
  double number(StringRef what, double least = -INFINITY, double most = INFINITY) const;
  int64_t integer(StringRef what, int64_t least, int64_t most) const;
  bool boolean(StringRef what) const;
  const List &list(StringRef what) const;
  Array array() const;
  /// A size from 1 up, or that of a batch axis.
  int64_t size(StringRef what) const;
  Shape shape() const;
  /// An axis of a tensor of this rank. A negative one counts from the end.
  int64_t axis(int64_t rank) const;

  /// "the number 3", "a tensor of shape [batch, 3]".
  std::string describe() const;

  /// Where the term was last written.
  Place place;

private:
  std::variant<Number, BatchSize, Expr, List> content;
};

/// "[batch, 3]".
std::string describe(ArrayRef<int64_t> shape);
std::string describe(double number);

/// The number of elements at a batch of 1. Stops growing once it is past `kMaxElements`.
int64_t staticElements(ArrayRef<int64_t> shape);
/// Refuses a shape that no target can hold.
void checkShape(Place place, ArrayRef<int64_t> shape);

inline Shape axesOf(Expr x) { return llvm::to_vector(llvm::seq(x.rank())); }
inline bool isFloat(Expr x) { return x.element().isF32(); }
inline bool isBoolean(Expr x) { return x.element().isInteger(1); }
inline Expr toFloat(Expr x) { return convert(x, x.builder().getF32Type()); }
inline Expr toInteger(Expr x) { return convert(x, x.builder().getI32Type()); }
/// `x` in a type that has arithmetic.
inline Expr widen(Expr x) { return isFloat(x) ? x : toInteger(x); }

} // namespace nnc::frontend
