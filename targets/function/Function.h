// One sample's thread code, as a function for somebody else's shader.
#pragma once

#include "dialects/nn/Ops.h"
#include "dialects/sample/Ops.h"
#include "targets/function/Languages.h"

namespace nnc::function {

/// Where a bundle has a parameter: in `parameters`, `parameters.1`, ..., from this float on.
struct BufferOffset {
  int64_t arena = 0, offset = 0;

  bool operator==(const BufferOffset &) const = default;
};

struct Style {
  const Language *language;
  /// Of the function, and the start of every other name that the text defines.
  std::string name;
  /// Of the first arena. The others take the numbers after it.
  Binding binding;
  /// If not empty, the caller's own function that gives a weight, in place of a buffer.
  std::string reader;
  bool isCooperative = false;
};

struct Origin {
  /// The first line of the opening comment.
  std::string title;
  /// The model's file, of which comments quote lines.
  StringRef file, text;
  DenseMap<nn::GlobalOp, BufferOffset> places;
  /// The entry that writes the compact buffer, if there is one, and that buffer's size.
  std::string packEntry;
  int64_t compactBytes = 0;
};

FailureOr<std::string> print(sample::FunctionOp function, const Origin &origin, const Style &style);

} // namespace nnc::function
