// The languages in which a sample's function can be written.
#pragma once

#include "targets/source/Language.h"

namespace nnc::function {

/// Where a shader's buffer is bound.
struct Binding {
  /// Left out of the text if absent, where the language allows that.
  std::optional<uint32_t> set;
  uint32_t number = 0;
};

/// Pairs of f16.
struct Halves {
  StringRef pair;
  source::Spelling fromReals, fromWord, multiplyAdd;
  /// What a shader needs for them. In GLSL that is a line of the text.
  StringRef directive, need;
};

/// Arrays of 2-D textures, which have four channels in each layer.
struct Textures {
  /// The texture `name` and its sampler, which take so many `bindings`.
  std::string (*declare)(StringRef name, Binding binding);
  uint32_t bindings;
  /// Of the name `{0}`. They take x, y and the layer, as words or as floats and a word.
  const char *fetch, *filter;
};

struct Language {
  /// What `--lang` calls it.
  StringRef name;
  source::Spellings spellings;
  /// The first lines of the text, and what stands before the definition of each function.
  StringRef preamble, qualifiers;

  /// Of the name `{0}` and the arguments `{1}`.
  const char *header;
  // Declarations, of the element type `{0}`, the name `{1}`, the count `{2}` and the elements
  // `{3}`.
  const char *input, *output, *word, *local, *table;
  /// The array that the output `{1}` is.
  const char *outputArray = "{1}";
  /// A statement that keeps compilers quiet about the unused argument `{1}`; null if none is
  /// needed.
  const char *discard = nullptr;
  int64_t longestTable = INT32_MAX;

  // The weights come as an argument or from a binding, so one of these is null.
  const char *pointer = nullptr;
  std::string (*bind)(StringRef type, StringRef name, Binding binding) = nullptr;

  std::optional<Halves> halves;
  std::optional<Textures> textures;
};

ArrayRef<Language> allLanguages();
/// Null if there is no such language.
const Language *findLanguage(StringRef name);

} // namespace nnc::function
