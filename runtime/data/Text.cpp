#include "runtime/data/Text.h"

#include "runtime/core/Error.h"
#include "runtime/data/Files.h"

#include <algorithm>
#include <bit>
#include <iomanip>
#include <optional>
#include <vector>

namespace nnc::runtime {
namespace {

constexpr std::string_view kUtf8Mark = "\xEF\xBB\xBF", kNoBreakSpace = "\xC2\xA0";

bool isSurrogate(char32_t code) { return code >= 0xD800 && code < 0xE000; }

/// Removes a character from the text or, if it does not start with one in UTF-8, a byte.
std::optional<char32_t> takeCharacter(std::string_view &text) {
  constexpr char32_t kLeastOfLength[] = {0, 0, 0x80, 0x800, 0x10000};
  auto first = static_cast<uint8_t>(text.front());
  text.remove_prefix(1);
  size_t length = std::countl_one(first);
  if (length == 0)
    return first;
  if (length == 1 || length > 4 || text.size() < length - 1)
    return std::nullopt;
  char32_t code = first & (0xFF >> length);
  for (char byte : text.substr(0, length - 1)) {
    if ((byte & 0xC0) != 0x80)
      return std::nullopt;
    code = code << 6 | (byte & 0x3F);
  }
  if (code < kLeastOfLength[length] || code > 0x10FFFF || isSurrogate(code))
    return std::nullopt;
  text.remove_prefix(length - 1);
  return code;
}

void append(std::string &text, char32_t code) {
  int trailing = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  text += static_cast<char>((trailing ? 0xFF80 >> trailing : 0) | code >> 6 * trailing);
  while (trailing-- != 0)
    text += static_cast<char>(0x80 | (code >> 6 * trailing & 0x3F));
}

size_t lineAfter(std::string_view text) {
  return 1 + std::max(std::ranges::count(text, '\n'), std::ranges::count(text, '\r'));
}

std::string fromUtf16(std::string_view bytes, bool bigEndian) {
  std::string text;
  text.reserve(bytes.size() / 2);
  auto require = [&](bool sound) {
    if (!sound)
      fail(NNC_INVALID_ARGUMENT, "its UTF-16 is damaged in line ", lineAfter(text));
  };
  auto takeUnit = [&]() -> char32_t {
    require(bytes.size() >= 2);
    uint8_t low = bytes[bigEndian ? 1 : 0], high = bytes[bigEndian ? 0 : 1];
    bytes.remove_prefix(2);
    return high << 8 | low;
  };
  while (!bytes.empty()) {
    char32_t code = takeUnit();
    if (isSurrogate(code)) {
      char32_t second = takeUnit();
      require(code < 0xDC00 && second >= 0xDC00 && isSurrogate(second));
      code = 0x10000 + ((code & 0x3FF) << 10 | (second & 0x3FF));
    }
    append(text, code);
  }
  return text;
}

std::string fromWindows1252(std::string_view bytes) {
  // From 0x80 on. All other bytes are their own code points.
  constexpr std::u16string_view kOwn = u"€\x81‚ƒ„…†‡ˆ‰Š‹Œ\x8DŽ\x8F\x90‘’“”•–—˜™š›œ\x9DžŸ";
  static_assert(kOwn.size() == 0x20);
  std::string text;
  text.reserve(bytes.size());
  for (uint8_t byte : bytes)
    append(text, byte >= 0x80 && byte < 0xA0 ? kOwn[byte - 0x80] : byte);
  return text;
}

std::string toUtf8(std::string bytes) {
  // Without a mark, UTF-16 shows in the zero half of an ASCII character.
  if (bytes.size() >= 2) {
    bool littleEndian = bytes.starts_with("\xFF\xFE") || (bytes[0] != 0 && bytes[1] == 0);
    bool bigEndian = bytes.starts_with("\xFE\xFF") || (bytes[0] == 0 && bytes[1] != 0);
    if (littleEndian || bigEndian)
      return fromUtf16(bytes, bigEndian);
  }
  std::optional<size_t> firstInvalid;
  bool hasUtf8 = false;
  for (std::string_view rest = bytes; !rest.empty();) {
    std::optional<char32_t> code = takeCharacter(rest);
    hasUtf8 |= code >= 0x80U;
    if (!code && !firstInvalid)
      firstInvalid = bytes.size() - rest.size();
  }
  if (!firstInvalid)
    return bytes;
  if (hasUtf8 && bytes.find('\0') == std::string::npos)
    fail(NNC_INVALID_ARGUMENT, "it mixes UTF-8 with another encoding, first in line ",
         lineAfter(std::string_view(bytes).substr(0, *firstInvalid)), "; save it as UTF-8");
  return fromWindows1252(bytes);
}

char32_t lowerCase(char32_t code) {
  auto among = [&](char32_t first, char32_t last) { return code >= first && code <= last; };
  if (among('A', 'Z') || among(U'À', U'Ö') || among(U'Ø', U'Þ') || among(U'Α', U'Ω') ||
      among(U'А', U'Я'))
    return code + 0x20;
  if (among(U'Ѐ', U'Џ'))
    return code + 0x50;
  // Here each small letter follows its capital.
  if (among(U'Ā', U'ķ') || among(U'Ŋ', U'ŷ'))
    return code | 1;
  if (among(U'Ĺ', U'ň') || among(U'Ź', U'ž'))
    return code + code % 2;
  return code == U'ς' ? U'σ' : code;
}

} // namespace

std::string decodeText(std::string bytes) {
  std::string start = bytes.substr(0, 32), text = toUtf8(std::move(bytes));
  if (text.find('\0') != std::string::npos)
    fail(NNC_INVALID_ARGUMENT, "not a text file", guessFormat(start));
  if (text.starts_with(kUtf8Mark))
    text.erase(0, kUtf8Mark.size());
  return text;
}

bool isUtf8(std::string_view text) {
  while (!text.empty())
    if (!takeCharacter(text))
      return false;
  return true;
}

std::string_view trim(std::string_view text) {
  auto isSpace = [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; };
  while (!text.empty() && (isSpace(text.front()) || text.starts_with(kNoBreakSpace)))
    text.remove_prefix(isSpace(text.front()) ? 1 : kNoBreakSpace.size());
  while (!text.empty() && (isSpace(text.back()) || text.ends_with(kNoBreakSpace)))
    text.remove_suffix(isSpace(text.back()) ? 1 : kNoBreakSpace.size());
  return text;
}

std::string foldCase(std::string_view text) {
  std::string folded;
  while (!text.empty())
    append(folded, lowerCase(takeCharacter(text).value_or(U'\uFFFD')));
  return folded;
}

std::string quote(std::string_view text) {
  constexpr size_t kMostBytes = 100;
  std::string shown = "'";
  while (!text.empty() && shown.size() < kMostBytes) {
    unsigned first = static_cast<uint8_t>(text.front());
    std::optional<char32_t> code = takeCharacter(text);
    if (code && *code >= ' ' && (*code < 0x7F || *code >= 0xA0))
      append(shown, *code);
    else
      shown += concat("\\x", std::hex, std::setfill('0'), std::setw(2),
                      static_cast<unsigned>(code.value_or(first)));
  }
  return shown + (text.empty() ? "'" : "...'");
}

std::string quoteSome(std::span<const std::string> names) {
  constexpr size_t kMostNames = 12;
  std::vector<std::string> shown;
  for (const std::string &name : names.first(std::min(names.size(), kMostNames)))
    shown.push_back(quote(name));
  if (names.size() > kMostNames)
    return concat(join(shown), " and ", names.size() - kMostNames, " more");
  return names.empty() ? "none" : join(shown);
}

} // namespace nnc::runtime
