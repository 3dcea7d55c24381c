// Index arithmetic that knows its ranges, so that a chain of views which moves nothing comes out as
// the index that went in, and a contiguous access is seen to be one.
#pragma once

#include "dialects/Support.h"

#include <compare>
#include <memory>

namespace nnc::fusion {

/// The range of a number that has no known bound.
constexpr int64_t kUnbounded = int64_t{1} << 31;

class Index;

/// A variable in [0, range), or the digit `of / divisor % range` of another index.
struct Atom {
  int64_t range = kUnbounded;
  int variable = -1;
  std::shared_ptr<const Index> of;
  int64_t divisor = 1;
  /// Whether a digit needs its `% range`.
  bool wraps = false;

  std::strong_ordering operator<=>(const Atom &other) const;
  bool operator==(const Atom &other) const { return (*this <=> other) == 0; }
};

/// A constant plus multiples of atoms, in a canonical order. Only one that is never negative
/// can be divided.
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
  int64_t min() const;
  int64_t max() const;
  /// A number that divides every value of the index; 0 for the constant 0.
  int64_t multipleOf() const;
  /// Whether it has so many atoms that its value should stand in for it. Each view that turns a
  /// tensor may double them.
  bool isUnwieldy() const;

  /// This index with `with` in the place of each variable.
  Index substituted(function_ref<Index(const Atom &variable)> with) const;

  Index operator+(const Index &other) const;
  Index operator-(const Index &other) const { return *this + other * -1; }
  Index operator*(int64_t factor) const;
  Index operator/(int64_t divisor) const;
  Index operator%(int64_t modulus) const;
  std::strong_ordering operator<=>(const Index &other) const = default;

private:
  /// Splits this into `multiple * unit + rest`.
  std::pair<Index, Index> splitBy(int64_t unit) const;
  /// A factor of `divisor` by which this splits with a rest that is smaller; 1 if there is none.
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

} // namespace nnc::fusion
