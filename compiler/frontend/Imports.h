// The section `imports`, which makes blocks of ONNX files.
#pragma once

#include "compiler/frontend/Scope.h"

namespace nnc::frontend {

struct Import {
  /// What the network's hash takes from it.
  std::string describe() const;
  /// `call` is the step's claim on its parameters.
  Term run(Scope &scope, const Syntax &call, const Owner &owner, ArrayRef<Term> operands) const;

  const onnx::File &file;
  /// The values of the graph that it gives.
  std::vector<std::string> results;
  /// Whether the names of its parameters start with the step's.
  bool takesPrefix = true;
  bool updatesStatistics = false;
};

/// `constants` evaluates its settings.
UserBlock readImport(Scope &constants, const Node &node);

} // namespace nnc::frontend
