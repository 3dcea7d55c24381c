#include "compiler/Weights.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/Endian.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/MemoryBuffer.h"

namespace nnc {
namespace {

namespace json = llvm::json;
using llvm::createStringError;

/// The file starts with the length of its JSON header.
constexpr size_t kLengthBytes = 8;

/// LLVM's parser recurses for each level.
bool nestsTooDeep(StringRef text) {
  constexpr int kDeepest = 16;
  int depth = 0;
  bool isInString = false;
  for (size_t at = 0; at < text.size() && depth <= kDeepest; ++at) {
    char c = text[at];
    if (c == '\\')
      ++at;
    else if (c == '"')
      isInString = !isInString;
    else if (!isInString)
      depth += (c == '[' || c == '{') - (c == ']' || c == '}');
  }
  return depth > kDeepest;
}

std::optional<json::Object> parseHeader(StringRef text) {
  if (nestsTooDeep(text))
    return std::nullopt;
  std::optional<json::Value> header = llvm::expectedToOptional(json::parse(text));
  if (!header || !header->getAsObject())
    return std::nullopt;
  return std::move(*header->getAsObject());
}

std::string describe(ArrayRef<int64_t> shape) {
  return llvm::formatv("[{0:$[, ]}]", llvm::make_range(shape.begin(), shape.end()));
}

llvm::Expected<DenseElementsAttr> readTensor(const json::Value &description, StringRef data,
                                             RankedTensorType type) {
  json::Path::Root root;
  json::ObjectMapper fields(description, root);
  std::string format;
  std::vector<int64_t> shape, range;
  if (!fields || !fields.map("dtype", format) || !fields.map("shape", shape) ||
      !fields.map("data_offsets", range) || range.size() != 2)
    return createStringError("lacks a 'dtype', a 'shape' or its 'data_offsets'");
  if (type.getShape() != ArrayRef(shape))
    return createStringError(Twine("has the shape ") + describe(shape) + ", not " +
                             describe(type.getShape()));
  const auto *semantics = llvm::StringSwitch<const llvm::fltSemantics *>(format)
                              .Case("F64", &APFloat::IEEEdouble())
                              .Case("F32", &APFloat::IEEEsingle())
                              .Case("F16", &APFloat::IEEEhalf())
                              .Case("BF16", &APFloat::BFloat())
                              .Default(nullptr);
  if (!semantics)
    return createStringError(Twine("is ") + format + ", not a float");
  unsigned width = APFloat::getSizeInBits(*semantics), bytes = width / 8;
  if (range[0] < 0 || range[0] > range[1] || range[1] > std::ssize(data))
    return createStringError("lies outside the file, which may be cut short");
  if (range[1] - range[0] != type.getNumElements() * bytes)
    return createStringError("has more or fewer bytes than its shape takes");

  std::vector<float> elements;
  for (int64_t at = range[0]; at < range[1]; at += bytes) {
    APInt bits(width, 0);
    llvm::LoadIntFromMemory(bits, data.bytes_begin() + at, bytes);
    APFloat number(*semantics, bits);
    bool isRounded = false;
    if (number.convert(APFloat::IEEEsingle(), APFloat::rmNearestTiesToEven, &isRounded) &
        APFloat::opOverflow)
      return createStringError("holds a number that is too large for f32");
    elements.push_back(number.convertToFloat());
  }
  return DenseElementsAttr::get(type, ArrayRef(elements));
}

} // namespace

llvm::Expected<Weights> readWeights(StringRef path, ArrayRef<nn::GlobalOp> parameters) {
  auto file = llvm::MemoryBuffer::getFile(path);
  if (!file)
    return createStringError("cannot read '" + path + "': " + file.getError().message());
  StringRef bytes = (*file)->getBuffer(), rest = bytes.substr(kLengthBytes);
  uint64_t length = rest.empty() ? 0 : llvm::support::endian::read64le(bytes.data());
  std::optional<json::Object> header =
      length <= rest.size() ? parseHeader(rest.take_front(length)) : std::nullopt;
  if (!header)
    return createStringError(path + " is not a safetensors file, or is cut short");

  Weights weights;
  SmallVector<std::string> problems;
  for (nn::GlobalOp parameter : parameters) {
    std::string name = "'" + parameter.getLabel().str() + "' ";
    const json::Value *description = header->get(parameter.getLabel());
    llvm::Expected<DenseElementsAttr> tensor =
        description ? readTensor(*description, rest.drop_front(length), parameter.getTensorType())
                    : createStringError("is missing");
    if (tensor)
      weights[parameter] = *tensor;
    else
      problems.push_back(name + toString(tensor.takeError()));
    header->erase(parameter.getLabel());
  }
  for (const json::Object::value_type *extra : json::sortedElements(*header))
    if (StringRef name = extra->first;
        name != "__metadata__" && !name.ends_with("num_batches_tracked"))
      problems.push_back("'" + name.str() + "' is not a parameter of the model");
  if (!problems.empty())
    return createStringError(path + " does not match the model\n  " + llvm::join(problems, "\n  "));
  return weights;
}

} // namespace nnc
