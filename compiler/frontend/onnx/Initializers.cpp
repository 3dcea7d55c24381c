// Makes the file's tensors into parameters and constants.
#include "compiler/frontend/onnx/Importer.h"
#include "layers/Generators.h"
#include "layers/Views.h"

namespace nnc::frontend::onnx {
namespace {

/// A longer one lies in memory, and not in the code.
constexpr int64_t kLongestList = 128;

int32_t clamped(double number) { return int32_t(std::clamp<double>(number, INT32_MIN, INT32_MAX)); }

template <typename Element>
std::string bytesAs(const Data &data, function_ref<Element(double)> convert) {
  std::string bytes(data.count() * sizeof(Element), '\0');
  int64_t rows = data.isTransposed ? data.shape[0] : 1, columns = data.count() / rows;
  for (int64_t row : llvm::seq(rows))
    for (int64_t column : llvm::seq(columns)) {
      Element element = convert(data.at(row * columns + column));
      std::memcpy(&bytes[(column * rows + row) * sizeof element], &element, sizeof element);
    }
  return bytes;
}

/// As f32, i32 or u8.
std::string hostBytes(const Data &data) {
  if (data.type == DataType::Float && !data.isTransposed)
    return data.bytes.str();
  if (holdsFloats(data.type))
    return bytesAs<float>(data, [](double number) { return float(number); });
  if (bytesOf(data.type) == 1)
    return bytesAs<uint8_t>(data, [](double number) { return uint8_t(number); });
  return bytesAs<int32_t>(data, clamped);
}

/// How far each element lies from the one before, if that is always the same.
std::optional<double> stepOf(const Data &data) {
  double first = data.at(0),
         step = data.count() > 1 && data.at(1) != first ? data.at(1) - first : 0;
  for (int64_t index = 1; index < data.count(); ++index)
    if (data.at(index) != first + step * double(index))
      return std::nullopt;
  return step;
}

/// A matrix with one value up to a diagonal and another past it, as a causal mask has; else null.
/// The passes see from this form which blocks of attention to skip.
Expr triangular(ImplicitLocOpBuilder &builder, const Data &data, Type element) {
  ArrayRef<int64_t> shape = data.shape;
  if (shape.size() < 2 || layers::staticElements(shape.take_back(2)) != data.count())
    return {};
  int64_t columns = shape.back(), rows = data.count() / columns, past = 0;
  double below = data.at((rows - 1) * columns), above = data.at(columns - 1);
  while (past < columns && data.at(past) == below)
    ++past;
  for (int64_t index : llvm::seq(data.count()))
    if (data.at(index) != (index % columns < index / columns + past ? below : above))
      return {};
  Expr row = reshape(nn::iota(builder, rows), {rows, 1});
  Expr lastBelow = past == 1 ? row : row + (past - 1);
  return reshape(select(nn::iota(builder, columns) <= lastBelow,
                        nn::scalar(builder, element, below), nn::scalar(builder, element, above)),
                 shape);
}

Expr listed(ImplicitLocOpBuilder &builder, const Data &data, Type element) {
  auto make = [&](auto convert) {
    auto values = llvm::map_to_vector(llvm::seq(data.count()),
                                      [&](int64_t index) { return convert(data.at(index)); });
    return layers::constant(builder, data.shape, ArrayRef(values));
  };
  if (element.isF32())
    return make([](double number) { return float(number); });
  if (element.isInteger(1))
    return make([](double number) { return number != 0; });
  return convert(make(clamped), element);
}

} // namespace

Tensor Importer::constant(const Data &data, Place place) {
  ImplicitLocOpBuilder &builder = trace.builder;
  Type element = elementFor(builder, data.type);
  if (!element)
    throw ModelError(place, "nnc does not support the type {}", nameOf(data.type));
  if (data.count() == 0)
    return Tensor::empty(data.shape, element);
  trace.program.spend(place, data.count() / kLongestList);

  bool isClamped =
      data.type == DataType::Int64 && llvm::any_of(llvm::seq(data.count()), [&](int64_t index) {
        return data.at(index) != clamped(data.at(index));
      });
  std::optional<double> step = isClamped ? std::nullopt : stepOf(data);
  Tensor tensor;
  if (step == 0) {
    tensor = expand(nn::scalar(builder, element, data.at(0)), data.shape);
  } else if (step && element.isInteger(32) && data.count() > 2) {
    tensor = reshape(nn::iota(builder, data.count()) * *step + data.at(0), data.shape);
  } else if (data.count() <= kLongestList) {
    tensor = listed(builder, data, element);
  } else if (Expr mask = isClamped ? Expr() : triangular(builder, data, element)) {
    tensor = mask;
  } else {
    Type stored = element.isInteger(1) ? builder.getIntegerType(8, false) : element;
    Expr x = trace.read(trace.program.storedConstant(
        place, RankedTensorType::get(data.shape, stored), hostBytes(data)));
    tensor = element.isInteger(1) ? toInteger(x) != 0 : x;
  }
  tensor.isClamped = isClamped;
  return tensor;
}

Tensor Importer::parameter(const Data &data, Place place) {
  std::string label = options.prefix + data.parameter;
  Shape shape = data.shape;
  if (data.isTransposed)
    std::swap(shape[0], shape[1]);
  auto found = trace.parameters.find(label);
  auto isFromThisFile = [&](nn::GlobalOp global) {
    auto start = trace.program.initialValues.find(global);
    return start != trace.program.initialValues.end() && start->second == hostBytes(data);
  };
  bool isNew = found == trace.parameters.end();
  if (isNew ? options.sharesParameters
            : found->second.getTensorType().getShape() != ArrayRef(shape) ||
                  !(options.sharesParameters || madeParameters.contains(label) ||
                    (options.mayShareParameters && isFromThisFile(found->second))))
    throw ModelError(place,
                     options.sharesParameters ? "there is no parameter '{}' of this shape to share"
                                              : "there is already a parameter called '{}'",
                     printable(label));
  if (isNew) {
    Program &program = trace.program;
    nn::GlobalOp global = trace.parameters[label] =
        program.parameter({label, place}, shape, Initializer::constant(NAN));
    madeParameters.insert(label);
    if (data.use == Data::Use::Untrained)
      global.setDifferentiable(false);
    if (!program.initialValues.contains(global))
      program.initialValues[global] = hostBytes(data);
  }
  Expr x = trace.read(trace.parameters.at(label));
  return data.isTransposed ? layers::transpose(x, 0, 1) : x;
}

} // namespace nnc::frontend::onnx
