// Writes a CSV or TSV file, a cell at a time.
#pragma once

#include "tools/data/Array.h"

namespace nnc::runtime {

class Sheet {
public:
  explicit Sheet(char separator) : separator(separator) {}

  /// What a spreadsheet would run as a formula gets an apostrophe before it.
  void addText(std::string_view cell);
  /// `name`, or `name.0`, `name.1` and so on.
  void addHeadings(const std::string &name, size_t count);
  /// With the fewest digits that give the same numbers back.
  void addNumbers(const Array &array, size_t first, size_t count);
  void endRow() { text.back() = '\n'; }

  std::string text;

private:
  char separator;
};

} // namespace nnc::runtime
