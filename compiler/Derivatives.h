// Recasts a model as a pure function, or one of its derivatives, for a host that has automatic
// differentiation of its own. docs/architecture.md has the names of the tensors.
#pragma once

#include "compiler/frontend/Frontend.h"

namespace nnc {

struct Derivatives {
  /// A vector-Jacobian product: of some results of the step before, by some of its arguments.
  struct Step {
    std::vector<std::string> of, by;
  };

  bool training = true;
  std::vector<Step> steps;
};

llvm::Expected<Derivatives> parseDerivatives(StringRef json);

/// Takes a model at Phase::Nn, and leaves it with the entry `forward`. That computes the last step
/// but one, so that its `backward` is the last.
LogicalResult takeDerivatives(Model &model, const Derivatives &request);

} // namespace nnc
