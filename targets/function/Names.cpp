#include "targets/function/Names.h"

#include "llvm/ADT/StringExtras.h"

namespace nnc::function {
namespace {

/// GLSL ES allows 1024 characters, and a table's name holds its function's.
constexpr size_t kLongest = 200;

} // namespace

// GLSL and C++ reserve all names with two underscores in a row.
std::string identifierFor(const Twine &text) {
  std::string name;
  for (char c : text.str())
    if (llvm::isAlnum(c) || !name.ends_with('_'))
      name += llvm::isAlnum(c) ? c : '_';
  return StringRef(name).take_front(kLongest).rtrim('_').str();
}

bool isIdentifier(StringRef name) {
  return !name.empty() && llvm::isAlpha(name.front()) && identifierFor(name) == name;
}

std::string Names::claim(const Twine &text) {
  std::string stem = identifierFor(text), name = stem;
  for (int number = 2; !taken.insert(name).second; ++number)
    name = stem + "_" + std::to_string(number);
  return name;
}

} // namespace nnc::function
