#include "tools/data/Cell.h"

#include "tools/data/Number.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <string>

namespace nnc::runtime {
namespace {

using Kind = Cell::Kind;

bool isDigit(char c) { return c >= '0' && c <= '9'; }

bool isWord(std::string_view text, std::string_view lowerCase) {
  return std::ranges::equal(text, lowerCase, {},
                            [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; });
}

bool removePrefix(std::string_view &text, std::string_view prefix) {
  bool found = text.starts_with(prefix);
  text.remove_prefix(found ? prefix.size() : 0);
  return found;
}

bool isMissing(std::string_view text) {
  constexpr std::string_view kMarkers[] = {"nan", "-nan", "na", "n/a", "#n/a", "<na>", "null", "?"};
  bool isFormulaError = text.starts_with('#') && (text.ends_with('!') || text.ends_with('?'));
  return isFormulaError ||
         std::ranges::any_of(kMarkers, [&](auto marker) { return isWord(text, marker); });
}

bool startsAsNumber(std::string_view text) {
  constexpr std::string_view kOrnaments[] = {"-", "−", "+",  ".", ",", "(", "<", ">",
                                             "=", "'", "\"", " ", "$", "€", "£", "¥"};
  while (std::ranges::any_of(kOrnaments, [&](auto prefix) { return removePrefix(text, prefix); }))
    continue;
  return !text.empty() && isDigit(text.front());
}

/// Such as <=50K, 11th, 1st-4th and 10-19, which name a class and not one number.
bool namesRange(std::string_view text) {
  auto takeCount = [&] {
    size_t digits = std::ranges::find_if_not(text, isDigit) - text.begin();
    text.remove_prefix(digits);
    return digits >= 1 && digits <= 3;
  };
  auto takeOrdinal = [&] {
    return std::ranges::any_of(std::array{"st", "nd", "rd", "th"},
                               [&](auto ending) { return removePrefix(text, ending); });
  };
  if (text.starts_with('<') || text.starts_with('>'))
    return true;
  if (!takeCount())
    return false;
  if (takeOrdinal() && text.empty())
    return true;
  return removePrefix(text, "-") && takeCount() &&
         (text.empty() || (takeOrdinal() && text.empty()));
}

/// `digits` has no sign.
std::optional<Cell> readNumber(std::string_view digits) {
  if (digits.empty() || !(isDigit(digits[0]) || digits[0] == '.' || digits[0] == ','))
    return std::nullopt;
  Cell cell{.kind = Kind::Number};
  size_t whole = std::ranges::find_if_not(digits, isDigit) - digits.begin();
  if (whole < digits.size() && (digits[whole] == '.' || digits[whole] == ',')) {
    cell.mark = digits[whole];
    std::string_view fraction = digits.substr(whole + 1);
    cell.mayGroup = whole >= 1 && whole <= 3 && digits[0] != '0' && fraction.size() == 3 &&
                    std::ranges::all_of(fraction, isDigit);
  }
  std::string withPoint;
  if (cell.mark == ',') {
    withPoint = digits;
    withPoint[whole] = '.';
    digits = withPoint;
  }
  std::optional<double> value = parseDouble(digits);
  if (!value)
    return std::nullopt;
  cell.value = *value;
  return cell;
}

} // namespace

Cell readCell(std::string_view text) {
  if (text.empty())
    return {.kind = Kind::Empty};
  std::string_view digits = text;
  double sign = removePrefix(digits, "-") || removePrefix(digits, "−") ? -1 : 1;
  if (sign > 0)
    removePrefix(digits, "+");
  if (std::optional<Cell> number = readNumber(digits)) {
    number->value *= sign;
    return *number;
  }
  if (isWord(digits, "inf") || isWord(digits, "infinity"))
    return {.kind = Kind::Number, .value = sign * INFINITY};
  if (isWord(text, "true") || isWord(text, "false"))
    return {.kind = Kind::Number, .value = isWord(text, "true") ? 1.0 : 0.0};
  if (isMissing(text))
    return {.kind = Kind::Missing};
  return {.kind = startsAsNumber(text) && !namesRange(text) ? Kind::Malformed : Kind::Word};
}

} // namespace nnc::runtime
