// What the text of a table's cell stands for.
#pragma once

#include <string_view>

namespace nnc::runtime {

struct Cell {
  enum class Kind {
    Empty,
    /// As programs write a value that they don't have: NaN, N/A, #DIV/0!.
    Missing,
    Number,
    /// Starts as a number does, but is none: 1,234.5, 12%, $3, 5 kg, 2024-01-31.
    Malformed,
    Word,
  };

  bool isNumber() const { return kind == Kind::Number; }

  Kind kind;
  /// With `mark` read as the decimal mark.
  double value = 0;
  /// A number's point or comma, if it has one.
  char mark = 0;
  /// Whether the mark could also separate thousands, as in 1,234.
  bool mayGroup = false;
};

/// `text` has been trimmed.
Cell readCell(std::string_view text);

} // namespace nnc::runtime
