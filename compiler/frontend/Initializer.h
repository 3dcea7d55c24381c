// The first value of a parameter.
#pragma once

#include "compiler/frontend/Term.h"

namespace nnc::frontend {

class Scope;

struct Initializer {
  enum class Kind { Listed, Uniform, Normal };

  static Initializer constant(double value) { return {Kind::Listed, {float(value)}}; }
  static Initializer uniform(double low, double high) {
    return {Kind::Uniform, {}, low, high - low};
  }
  static Initializer normal(double mean, double deviation) {
    return {Kind::Normal, {}, mean, deviation};
  }

  /// Reads an `init` for a parameter of this shape.
  static Initializer read(Scope &scope, const Syntax &syntax, ArrayRef<int64_t> shape);

  /// The value depends on the seed and on the parameter's name, and on no other parameter.
  Expr draw(Expr seed, nn::GlobalOp parameter) const;

  Kind kind;
  /// One for all elements, or one for each.
  std::vector<float> values;
  /// What shifts and scales a standard draw.
  double offset = 0, scale = 1;
};

} // namespace nnc::frontend
