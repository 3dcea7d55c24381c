#include "test/interpreter/Safetensors.h"

#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/Endian.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/MemoryBuffer.h"

namespace nnc::interpreter {
namespace json = llvm::json;
namespace {

template <typename Element>
std::vector<double> decode(StringRef bytes) {
  std::vector<double> elements;
  for (; bytes.size() >= sizeof(Element); bytes = bytes.drop_front(sizeof(Element))) {
    Element element;
    std::memcpy(&element, bytes.begin(), sizeof(Element));
    elements.push_back(double(element));
  }
  return elements;
}

template <const llvm::fltSemantics &(*semantics)()>
std::vector<double> decodeHalves(StringRef bytes) {
  std::vector<double> elements = decode<uint16_t>(bytes);
  for (double &element : elements)
    element = APFloat(semantics(), APInt(16, uint64_t(element))).convertToDouble();
  return elements;
}

template <typename Element>
void encode(ArrayRef<double> elements, std::string &bytes) {
  for (double number : elements) {
    auto element = Element(number);
    bytes.append(reinterpret_cast<const char *>(&element), sizeof(Element));
  }
}

std::optional<Tensor> parseTensor(const json::Value &description, StringRef data) {
  json::Path::Root root;
  json::ObjectMapper fields(description, root);
  std::string type;
  std::vector<int64_t> shape, offsets;
  if (!fields || !fields.map("dtype", type) || !fields.map("shape", shape) ||
      !fields.map("data_offsets", offsets) || offsets.size() != 2)
    return std::nullopt;
  auto decoder = llvm::StringSwitch<std::vector<double> (*)(StringRef)>(type)
                     .Case("F64", decode<double>)
                     .Case("F32", decode<float>)
                     .Case("F16", decodeHalves<APFloat::IEEEhalf>)
                     .Case("BF16", decodeHalves<APFloat::BFloat>)
                     .Case("I64", decode<int64_t>)
                     .Case("I32", decode<int32_t>)
                     .Cases({"U8", "BOOL"}, decode<uint8_t>)
                     .Default(nullptr);
  if (!decoder)
    return std::nullopt;
  Tensor tensor{nn::Shape(shape.begin(), shape.end()), decoder(data.slice(offsets[0], offsets[1]))};
  if (std::ssize(tensor.elements) != llvm::product_of(shape))
    return std::nullopt;
  return tensor;
}

} // namespace

llvm::Expected<std::map<std::string, Tensor>> readSafetensors(StringRef path) {
  auto file = llvm::MemoryBuffer::getFile(path);
  if (!file)
    return llvm::createFileError(path, file.getError());
  StringRef bytes = (*file)->getBuffer();
  uint64_t length = bytes.size() < 8 ? 0 : llvm::support::endian::read64le(bytes.data());
  llvm::Expected<json::Value> header = json::parse(bytes.substr(8, length));
  if (!header)
    return llvm::createFileError(path, header.takeError());
  if (!header->getAsObject())
    return llvm::createStringError(path + " has no list of tensors");
  std::map<std::string, Tensor> tensors;
  for (const auto &[name, description] : *header->getAsObject()) {
    if (name == "__metadata__")
      continue;
    std::optional<Tensor> tensor = parseTensor(description, bytes.substr(8).substr(length));
    if (!tensor)
      return llvm::createStringError(path + " describes '" + name.str() + "' wrongly");
    tensors[name.str()] = std::move(*tensor);
  }
  return tensors;
}

llvm::Error writeSafetensors(StringRef path, ArrayRef<nn::GlobalOp> globals, const Memory &memory) {
  json::Object header;
  std::string data;
  for (nn::GlobalOp global : globals) {
    const Tensor &tensor = memory.at(global);
    Type element = global.getTensorType().getElementType();
    auto [type, encoder] = isa<FloatType>(element) ? std::pair("F64", &encode<double>)
                           : element.isInteger(32) ? std::pair("I32", &encode<int32_t>)
                                                   : std::pair("U8", &encode<uint8_t>);
    size_t start = data.size();
    encoder(tensor.elements, data);
    header[global.getLabel()] = json::Object{{"dtype", type},
                                             {"shape", json::Array(tensor.shape)},
                                             {"data_offsets", {start, data.size()}}};
  }
  std::string text = llvm::formatv("{0}", json::Value(std::move(header))), length;
  encode<uint64_t>(double(text.size()), length);
  return llvm::writeToOutput(path, [&](raw_ostream &out) {
    out << length << text << data;
    return llvm::Error::success();
  });
}

} // namespace nnc::interpreter
