// Matches a file of weights with a model's parameters.
#pragma once

#include "tools/data/Safetensors.h"

namespace nnc::runtime {

struct Parameter {
  std::string name;
  Shape shape;
};

/// Leaves only the weights that have a parameter's name and shape, and says what is amiss.
std::vector<std::string> matchWeights(NamedArrays &weights, std::span<const Parameter> parameters);

} // namespace nnc::runtime
