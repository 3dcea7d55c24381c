// Quasi-affine index expressions over variables with known ranges. The ranges simplify `/` and `%`,
// so a chain of views that cancel gives back the original index, and a contiguous access looks so.
#pragma once

#include "passes/analysis/IntervalArithmetic.h"

#include <compare>
#include <memory>

namespace nnc {

/// The range of a variable that may be any i32 that is not negative.
constexpr int64_t kUnbounded = int64_t{1} << 31;

class Index;

/// A variable in [0, range), or `of / divisor % range`: a digit of another index, in a mixed radix.
struct Atom {
  int64_t range = kUnbounded;
  int variable = -1;
  std::shared_ptr<const Index> of;
  int64_t divisor = 1;
  /// Whether `of / divisor` can reach `range`, so that the `%` is needed.
  bool wraps = false;

  std::strong_ordering operator<=>(const Atom &other) const;
  bool operator==(const Atom &other) const { return (*this <=> other) == 0; }
};

/// A constant plus multiples of atoms, in a canonical order. `/` and `%` need an index that is
/// never negative.
class Index {
public:
  using Term = std::pair<Atom, int64_t>;

  Index(int64_t constant = 0) : offset(constant) {}
  static Index variable(int number, int64_t range);
  static Index of(Atom atom, int64_t factor = 1);

  int64_t constant() const { return offset; }
  ArrayRef<Term> terms() const { return sum; }
  bool isConstant() const { return sum.empty(); }
  /// Null unless the index is one atom.
  const Atom *asAtom() const;
  Interval interval() const;
  int64_t min() const { return interval().least; }
  int64_t max() const { return interval().most; }
  /// A number that divides every value of the index; 0 for the constant 0.
  int64_t multipleOf() const;
  /// Whether it has so many atoms that it should be computed into a variable. Each reshape of a
  /// permuted tensor may double them.
  bool isUnwieldy() const;

  /// Replaces each variable with the index that `with` gives for it.
  Index substituted(function_ref<Index(const Atom &variable)> with) const;

  Index operator+(const Index &other) const;
  Index operator-(const Index &other) const { return *this + other * -1; }
  Index operator*(int64_t factor) const;
  Index operator/(int64_t divisor) const;
  Index operator%(int64_t modulus) const;
  std::strong_ordering operator<=>(const Index &other) const = default;

private:
  /// `multiple` and `rest`, such that this is `multiple * unit + rest` and `rest` is not negative.
  std::pair<Index, Index> splitBy(int64_t unit) const;
  /// The largest factor of `divisor` for which the rest of `splitBy` stays below it, or 1.
  int64_t unitWithin(int64_t divisor) const;
  void add(const Term &term);
  bool joinDigits();
  int64_t countAtoms() const;

  int64_t offset;
  std::vector<Term> sum;
};

using Indices = std::vector<Index>;

/// The row-major position of `indices`. Only the first size may be dynamic.
Index flatten(ArrayRef<Index> indices, ArrayRef<int64_t> shape);
Indices unflatten(const Index &position, ArrayRef<int64_t> shape);

} // namespace nnc
