#include "tools/nnc/Weights.h"

#include "tools/data/Weights.h"

namespace nnc::cli {
namespace {

using llvm::createStringError;

llvm::Expected<DenseElementsAttr> toConstant(const runtime::Array &weight, RankedTensorType type) {
  if (!isFloat(weight.type))
    return createStringError(Twine("is ") + typeName(weight.type) + ", not a float");
  std::vector<float> elements(weight.size());
  for (size_t i = 0; i < elements.size(); ++i) {
    elements[i] = float(weight.get(i));
    if (std::isinf(elements[i]) && !std::isinf(weight.get(i)))
      return createStringError("holds a number that is too large for f32");
  }
  return DenseElementsAttr::get(type, ArrayRef(elements));
}

} // namespace

llvm::Expected<Weights> readWeights(const std::string &path, ArrayRef<nn::GlobalOp> parameters) {
  runtime::NamedArrays arrays;
  try {
    arrays = runtime::readSafetensors(path);
  } catch (const runtime::Error &error) {
    return createStringError(Twine(error.what()));
  }
  auto wanted = llvm::map_to_vector(parameters, [](nn::GlobalOp parameter) {
    return runtime::Parameter{parameter.getLabel().str(),
                              parameter.getTensorType().getShape().vec()};
  });
  std::vector<std::string> problems = runtime::matchWeights(arrays, wanted);

  Weights weights;
  for (nn::GlobalOp parameter : parameters) {
    auto array = arrays.extract(parameter.getLabel().str());
    if (!array)
      continue;
    if (auto constant = toConstant(array.mapped(), parameter.getTensorType()))
      weights[parameter] = *constant;
    else
      problems.push_back("'" + array.key() + "' " + toString(constant.takeError()));
  }
  if (!problems.empty())
    return createStringError(Twine(path) + " does not match the model\n  " +
                             runtime::join(problems, "\n  "));
  return weights;
}

} // namespace nnc::cli
