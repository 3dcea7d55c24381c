// Expressions as trees. YAML's lists and the steps that are mappings become such trees too.
#pragma once

#include "compiler/frontend/Yaml.h"

namespace nnc::frontend {

/// A constant. Integers are exact, since one that a double cannot hold becomes a float.
struct Number {
  enum class Kind { Boolean, Integer, Float };

  static Number boolean(bool value) { return {double(value), Kind::Boolean}; }
  static Number real(double value) { return {value, Kind::Float}; }
  static Number integer(double value) {
    return std::abs(value) <= 0x1p53 ? Number{value + 0.0, Kind::Integer} : real(value);
  }
  bool isFloat() const { return kind == Kind::Float; }
  bool isWhole() const { return std::isfinite(value) && value == std::trunc(value); }

  double value = 0;
  Kind kind = Kind::Integer;
};

/// A name, and where it is written.
struct Name {
  std::string text;
  Place place;
};

struct Syntax {
  enum class Kind {
    Number,
    Name,
    Subject, // The implicit first argument of a step such as `relu` or `linear: 8`.
    None,    // Also a bound that a slice leaves out.
    Ellipsis,
    List,
    Operator, // `text`, on one or two operands.
    Call,     // Of the function `text`.
    Index,    // Of the first operand, by the others.
    Slice,    // Start, stop and step.
  };

  Kind kind;
  Place place;
  std::string text;
  std::vector<Syntax> operands;
  Number number;
  /// Set only in an argument that is given by keyword.
  Name keyword;
  bool parenthesized = false;
  int depth = 1;
};

/// Whether `text` is words of letters, digits and `_`, joined by dots.
bool isDottedName(StringRef text);

Syntax parseExpression(const PlacedText &text);
/// Also takes `name = expression`, and puts the name in `keyword`.
Syntax parseAssignment(const PlacedText &text);
/// A scalar as an expression, or a list as a list of them.
Syntax parseExpression(const Node &node);

} // namespace nnc::frontend
