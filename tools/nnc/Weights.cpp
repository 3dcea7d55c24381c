#include "tools/nnc/Weights.h"

#include "tools/data/Quantize.h"
#include "tools/data/Weights.h"

namespace nnc::cli {
namespace {

using llvm::createStringError;

llvm::Expected<DenseElementsAttr> toConstant(runtime::Array weight, RankedTensorType type) {
  Type element = type.getElementType();
  if (isa<FloatType>(element) && !isFloat(weight.type))
    return createStringError(Twine("is ") + typeName(weight.type) + ", not a float");
  using enum runtime::Type;
  try {
    weight = convert(std::move(weight), element.isF32()        ? f32
                                        : element.isF16()      ? f16
                                        : element.isBF16()     ? bf16
                                        : element.isInteger(8) ? u8
                                                               : i32);
  } catch (const runtime::Error &) {
    return createStringError(llvm::formatv("holds a number that is too large for {0}", element));
  }
  return DenseElementsAttr::getFromRawBuffer(
      type, ArrayRef(reinterpret_cast<const char *>(weight.bytes.data()), weight.bytes.size()));
}

/// Replaces the floats that a quantized parameter is given by their codes and scales.
void quantizeFloats(runtime::NamedArrays &arrays, nn::GlobalOp parameter) {
  std::string name = parameter.getLabel().str();
  auto found = arrays.find(name);
  if (found == arrays.end() || !isFloat(found->second.type) || !parameter.getHostShape() ||
      ArrayRef(found->second.shape) != *parameter.getHostShape())
    return;
  auto [codes, scales] = runtime::within("'" + name + "'", [&] {
    return quantized(found->second, parameter.getStorage() == "i4" ? 4 : 8);
  });
  arrays[name] = std::move(codes);
  arrays[name + ".scale"] = std::move(scales);
}

} // namespace

llvm::Expected<Weights> readWeights(const std::string &path, bool ignoresExtra,
                                    ArrayRef<nn::GlobalOp> parameters) {
  runtime::NamedArrays arrays;
  try {
    arrays = runtime::readWeightFile(path);
    for (nn::GlobalOp parameter : parameters)
      quantizeFloats(arrays, parameter);
  } catch (const runtime::Error &error) {
    return createStringError(Twine(error.what()));
  }
  auto wanted = llvm::map_to_vector(parameters, [](nn::GlobalOp parameter) {
    return runtime::Parameter{parameter.getLabel().str(),
                              parameter.getTensorType().getShape().vec()};
  });
  runtime::Mismatch mismatch = runtime::matchWeights(arrays, wanted);
  std::vector<std::string> problems = ignoresExtra ? mismatch.parameters : mismatch.all();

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
