// The compiler's one domain of integer ranges. Intervals.h applies it to tensors, Index.h to index
// expressions, and the scheduler to loop bounds and to the positions of threads.
//
// Ranges decide which masks and loops a kernel has, so a sharper rule here changes kernels.
#pragma once

#include "dialects/nn/Ops.h"

namespace nnc {

/// The integers from `least` to `most`, both included; by default, every i32. Arithmetic is exact,
/// so a result may lie beyond i32: `wrapped` says what an i32 then holds.
struct Interval {
  int64_t least = INT32_MIN, most = INT32_MAX;

  constexpr Interval() = default;
  constexpr Interval(int64_t least, int64_t most) : least(least), most(most) {}
  static constexpr Interval exactly(int64_t value) { return {value, value}; }
  /// The indices into `size` elements.
  static constexpr Interval below(int64_t size) { return {0, size - 1}; }
  /// The smallest interval that holds all of `values`.
  static constexpr Interval spanning(std::initializer_list<int64_t> values) {
    return {std::min(values), std::max(values)};
  }

  bool operator==(const Interval &) const = default;
  /// Whether every value is an index into `size` elements.
  bool isWithin(int64_t size) const { return least >= 0 && most < size; }
  /// Whether no value is an index into `size` elements.
  bool isOutside(int64_t size) const { return most < 0 || least >= size; }
  bool fitsI32() const { return least >= INT32_MIN && most <= INT32_MAX; }
  Interval wrapped() const { return fitsI32() ? *this : Interval(); }

  /// The smallest interval that holds both.
  Interval join(Interval other) const {
    return {std::min(least, other.least), std::max(most, other.most)};
  }

  // Transfer functions: each bounds the results of an operation on any values of its operands.
  Interval operator-() const { return {-most, -least}; }
  Interval operator+(Interval other) const { return {least + other.least, most + other.most}; }
  Interval operator-(Interval other) const { return *this + -other; }
  Interval operator*(Interval other) const {
    return spanning(
        {least * other.least, least * other.most, most * other.least, most * other.most});
  }
  Interval operator&(Interval other) const;
  Interval min(Interval other) const;
  Interval max(Interval other) const;
  Interval floorDiv(Interval divisor) const;
  Interval unsignedDiv(Interval divisor) const;
};

/// The transfer function of an `nn.map` or a `tile.map` whose result is i32. It does not wrap.
Interval intervalOfMap(nn::MapKind kind, ArrayRef<Interval> operands);

} // namespace nnc
