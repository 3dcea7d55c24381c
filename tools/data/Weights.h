// Reads a file of weights, and matches it with a model's parameters.
#pragma once

#include "tools/data/Safetensors.h"

namespace nnc::runtime {

struct Parameter {
  std::string name;
  Shape shape;
};

/// A safetensors file, a .npz file or a PyTorch state dict, as its contents tell.
NamedArrays readWeightFile(InputFile file, Metadata *metadata = nullptr);
NamedArrays readWeightFile(const std::filesystem::path &path, Metadata *metadata = nullptr);

/// What is amiss, a line for each tensor.
struct Mismatch {
  std::vector<std::string> all() const;

  /// Missing or misshapen.
  std::vector<std::string> parameters;
  std::vector<std::string> extras;
};

/// Leaves only the weights that have a parameter's name and shape.
Mismatch matchWeights(NamedArrays &weights, std::span<const Parameter> parameters);

} // namespace nnc::runtime
