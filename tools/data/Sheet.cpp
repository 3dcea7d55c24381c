#include "tools/data/Sheet.h"

#include "tools/data/Cell.h"
#include "tools/data/Text.h"

#include <charconv>

namespace nnc::runtime {

void Sheet::addText(std::string_view cell) {
  std::string_view shown = trim(cell);
  bool isFormula = shown.find_first_of("=+-@") == 0 && !readCell(shown).isNumber();
  std::string_view quotes = cell.find_first_of(",;|\t\r\n\"") == cell.npos ? "" : "\"";
  text.append(quotes).append(isFormula ? "'" : "");
  for (char letter : cell)
    text.append(letter == '"' ? 2 : 1, letter);
  text.append(quotes) += separator;
}

void Sheet::addHeadings(const std::string &name, size_t count) {
  for (size_t i = 0; i < count; ++i)
    addText(count == 1 ? name : concat(name, ".", i));
}

void Sheet::addNumbers(const Array &array, size_t first, size_t count) {
  char digits[32];
  auto print = [&](auto number) {
    text.append(digits, std::to_chars(digits, std::end(digits), number).ptr) += separator;
  };
  for (size_t i = first; i < first + count; ++i) {
    if (!isFloat(array.type))
      print(static_cast<int64_t>(array.get(i)));
    else if (array.type == Type::f64)
      print(array.get(i));
    else
      print(static_cast<float>(array.get(i)));
  }
}

} // namespace nnc::runtime
