// Identifiers that are valid in every language.
#pragma once

#include "dialects/Support.h"

#include "llvm/ADT/StringSet.h"

namespace nnc::function {

/// The ASCII letters and digits of `text`, with one `_` wherever it has anything else between them.
/// `text` starts with a letter.
std::string identifierFor(const Twine &text);
/// Whether `name` has such a form. It may still be a keyword.
bool isIdentifier(StringRef name);

class Names {
public:
  /// The identifier for `text`, with a number after it if it is taken.
  std::string claim(const Twine &text);

private:
  llvm::StringSet<> taken;
};

} // namespace nnc::function
