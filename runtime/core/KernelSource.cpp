// There are too many ways to spell an #include to list them. So this lists the directives that are
// allowed, and refuses the characters and words by which another could be disguised, in comments
// too.
#include "runtime/core/KernelSource.h"

#include "runtime/core/Error.h"

#include <algorithm>

namespace nnc::runtime {
namespace {

/// Line splices, trigraphs and digraphs.
constexpr std::string_view kDisguises[] = {"\\", "?\?", "%:"};
constexpr std::string_view kWords[] = {"_Pragma",       "__pragma",          "asm",
                                       "__asm",         "__asm__",           "__has_embed",
                                       "__has_include", "__has_include_next"};
constexpr std::string_view kIncludes[] = {"#include <metal_stdlib>", "#include <metal_atomic>",
                                          "#include <simd/simd.h>"};
constexpr std::string_view kPragmas[] = {"#pragma unroll", "#pragma OPENCL ",
                                         "#pragma clang diagnostic "};

bool isWordCharacter(char c) {
  return c == '_' || (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

/// Empty if there is nothing.
std::string_view forbiddenPart(std::string_view line) {
  if (size_t mark = line.find('#'); mark != line.npos) {
    std::string_view directive = line.substr(mark);
    auto opens = [&](std::string_view start) { return directive.starts_with(start); };
    bool allowed = std::ranges::count(kIncludes, directive) || std::ranges::any_of(kPragmas, opens);
    if (!allowed || line.rfind('#') != mark)
      return directive.substr(0, 60);
  }
  for (std::string_view disguise : kDisguises)
    if (line.find(disguise) != line.npos)
      return disguise;
  return {};
}

size_t findWord(std::string_view text, std::string_view word) {
  for (size_t at = 0; (at = text.find(word, at)) != text.npos; ++at) {
    size_t end = at + word.size();
    if ((at == 0 || !isWordCharacter(text[at - 1])) &&
        (end == text.size() || !isWordCharacter(text[end])))
      return at;
  }
  return text.npos;
}

} // namespace

bool isIdentifier(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, isWordCharacter);
}

void checkSelfContained(std::string_view source) {
  auto refuse = [&](size_t at, std::string_view part) {
    fail(NNC_INVALID_BUNDLE, "line ", std::ranges::count(source.substr(0, at), '\n') + 1, " has '",
         part, "', but a kernel must not be able to name other files");
  };
  for (size_t start = 0, end = 0; start < source.size(); start = end + 1) {
    end = std::min(source.find('\n', start), source.size());
    std::string_view line = source.substr(start, end - start);
    if (line.ends_with('\r'))
      line.remove_suffix(1);
    if (std::string_view part = forbiddenPart(line); !part.empty())
      refuse(start, part);
  }
  for (std::string_view word : kWords)
    if (size_t at = findWord(source, word); at != source.npos)
      refuse(at, word);
}

} // namespace nnc::runtime
