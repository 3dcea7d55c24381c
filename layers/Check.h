// How layers refuse arguments. A layer assumes the preconditions that its header states. For those
// that a user's model can break there is a `check...` function, which a front end calls first. It
// makes no ops, and says what is wrong but not where: the front end adds the line or the node.
#pragma once

#include "dialects/Support.h"

#include "llvm/Support/FormatVariadic.h"

namespace nnc::layers {

struct Problem {
  template <typename... Values>
  Problem(StringRef argument, const char *pattern, const Values &...values)
      : argument(argument), message(llvm::formatv(pattern, values...).str()) {}

  /// The argument or option at fault, in snake case. Empty if no single one is.
  StringRef argument;
  std::string message;
};

/// Empty if all is well.
using Check = std::optional<Problem>;

} // namespace nnc::layers
