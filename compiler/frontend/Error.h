// What is wrong with a model. `loadModel` turns it into a diagnostic.
#pragma once

#include "layers/Check.h"

#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/SMLoc.h"

namespace nnc::frontend {

/// A character of the model file, or of a `-D` option.
using Place = llvm::SMLoc;

template <typename... Values>
std::string formatText(const char *pattern, const Values &...values) {
  return llvm::formatv(pattern, values...).str();
}

struct ModelError {
  struct Remark {
    Place place;
    std::string message;
  };

  template <typename... Values>
  ModelError(Place place, const char *pattern, const Values &...values)
      : cause{place, formatText(pattern, values...)} {}

  template <typename... Values>
  ModelError note(Place place, const char *pattern, const Values &...values) && {
    notes.push_back({place, formatText(pattern, values...)});
    return std::move(*this);
  }

  Remark cause;
  std::vector<Remark> notes;
};

/// Throws the problem that a check of the layer library has found, if any.
inline void require(Place place, const layers::Check &problem) {
  if (problem)
    throw ModelError(place, "{}", problem->message);
}

/// "'a', 'b' or 'c'".
std::string listChoices(ArrayRef<StringRef> choices);

/// How a message about the unknown `name` ends: with the nearest of `known`, with all of them if
/// they are few, or with nothing.
std::string suggest(StringRef name, ArrayRef<StringRef> known);
/// Like `suggest`, but never lists them.
std::string didYouMean(StringRef name, ArrayRef<StringRef> known);

/// Refuses a word that is not among `choices`. `what` names it in the error.
void checkChoice(Place place, StringRef what, StringRef given, ArrayRef<StringRef> choices);

} // namespace nnc::frontend
