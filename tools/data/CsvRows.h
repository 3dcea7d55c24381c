// Splits the text of a table into rows and cells.
#pragma once

#include "runtime/core/Error.h"

#include <vector>

namespace nnc::runtime {

/// Where a row is, counted from 1. A cell with several lines makes the two differ.
struct RowPlace {
  size_t row = 0;
  size_t line = 0;
};

struct Row {
  /// The number of cells, without the empty ones at the end.
  size_t extent() const;

  RowPlace place;
  /// Without their quotes, and trimmed.
  std::vector<std::string> cells;
  bool startsWithQuote = false;
};

/// As a separator, any run of spaces and tabs.
constexpr char kBlanks = '\v';

/// Such as "row 7, column C ('price')", as a spreadsheet shows them. `header` may be empty.
std::string describeCell(RowPlace place, size_t column, const std::vector<std::string> &header);
std::string describeRow(RowPlace place);

/// A copy goes on from the same place.
class RowReader {
public:
  RowReader(std::string_view text, char separator, size_t firstLine)
      : rest(text), separator(separator), coming{.row = 1, .line = firstLine} {}

  /// Skips blank rows. Returns false at the end.
  bool read(Row &row);
  /// From now on, rows lose their first cell.
  void skipRowNames() { skipsNames = true; }
  size_t bytesLeft() const { return rest.size(); }

private:
  /// Returns whether the row is blank.
  bool readAny(Row &row);
  /// Returns whether another cell follows.
  bool skipSeparator();
  bool skipOpeningQuote();
  /// Returns false if the quote is never closed.
  bool readQuoted(std::string &cell);
  std::string_view readPlain();

  std::string_view rest;
  char separator;
  RowPlace coming;
  bool skipsNames = false;
};

} // namespace nnc::runtime
