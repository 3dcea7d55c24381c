#include "tools/data/Weights.h"

namespace nnc::runtime {

std::vector<std::string> matchWeights(NamedArrays &weights, std::span<const Parameter> parameters) {
  std::vector<std::string> problems;
  NamedArrays matching;
  for (const auto &[name, shape] : parameters) {
    auto weight = weights.extract(name);
    if (!weight)
      problems.push_back(concat("'", name, "' is missing"));
    else if (weight.mapped().shape != shape)
      problems.push_back(concat("'", name, "' has the shape ", toString(weight.mapped().shape),
                                ", not ", toString(shape)));
    else
      matching.insert(std::move(weight));
  }
  for (const auto &[name, array] : weights)
    if (!name.ends_with("num_batches_tracked")) // PyTorch saves this count with a batch norm.
      problems.push_back("'" + name + "' is not a parameter of the model");
  weights = std::move(matching);
  return problems;
}

} // namespace nnc::runtime
