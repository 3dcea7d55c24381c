#include "tools/data/Weights.h"

#include "tools/data/Archive.h"
#include "tools/data/StateDict.h"
#include "tools/data/Text.h"

namespace nnc::runtime {

NamedArrays readWeightFile(InputFile file, Metadata *metadata) {
  std::string start = file.read(0, 4);
  if (start == "\x80\x02\x8a\x0a")
    fail(NNC_INVALID_ARGUMENT, "it is from before PyTorch 1.6; load it there, and save it again");
  if (start != "PK\3\4")
    return readSafetensors(std::move(file), metadata);
  Zip zip(std::move(file), "a zip archive");
  if (isFromPyTorch(zip))
    return readStateDict(zip);
  std::unique_ptr<Archive> archive = openNpz(std::move(zip));
  NamedArrays arrays;
  for (const std::string &name : archive->names())
    arrays[name] = within("tensor " + quote(name), [&] { return archive->open(name).read(); });
  return arrays;
}

NamedArrays readWeightFile(const std::filesystem::path &path, Metadata *metadata) {
  InputFile file(path);
  return within(path.string(), [&] { return readWeightFile(std::move(file), metadata); });
}

std::vector<std::string> Mismatch::all() const {
  std::vector<std::string> lines = parameters;
  lines.insert(lines.end(), extras.begin(), extras.end());
  return lines;
}

Mismatch matchWeights(NamedArrays &weights, std::span<const Parameter> parameters) {
  Mismatch problems;
  NamedArrays matching;
  for (const auto &[name, shape] : parameters) {
    auto weight = weights.extract(name);
    if (!weight)
      problems.parameters.push_back(concat("'", name, "' is missing"));
    else if (weight.mapped().shape != shape)
      problems.parameters.push_back(concat("'", name, "' has the shape ",
                                           toString(weight.mapped().shape), ", not ",
                                           toString(shape)));
    else
      matching.insert(std::move(weight));
  }
  for (const auto &[name, array] : weights)
    if (!name.ends_with("num_batches_tracked")) // PyTorch saves this count with a batch norm.
      problems.extras.push_back("'" + name + "' is not a parameter of the model");
  weights = std::move(matching);
  return problems;
}

} // namespace nnc::runtime
