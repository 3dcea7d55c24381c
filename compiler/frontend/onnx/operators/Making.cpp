// Operators that make a tensor from numbers and shapes.
#include "compiler/frontend/onnx/Importer.h"
#include "compiler/frontend/onnx/operators/Common.h"
#include "layers/Elementwise.h"
#include "layers/Generators.h"
#include "layers/Random.h"

namespace nnc::frontend::onnx {
namespace {

Results buildConstant(Call &call) {
  if (const Attribute *value = call.attribute("value"); value && value->tensor)
    return call.importer.constant(*value->tensor, call.place);
  for (StringRef name : {"value_int", "value_ints", "value_float", "value_floats"})
    if (const Attribute *value = call.attribute(name)) {
      auto bytesOf = [](const auto &list) {
        return StringRef(reinterpret_cast<const char *>(list.data()), list.size() * sizeof list[0]);
      };
      bool isWhole = name.contains("int");
      Data data{.type = isWhole ? DataType::Int64 : DataType::Double,
                .bytes = isWhole ? bytesOf(value->integers) : bytesOf(value->reals)};
      if (name.ends_with("s") || data.count() != 1)
        data.shape = {data.count()};
      return call.importer.constant(data, call.place);
    }
  call.refuse("nnc has only dense constants of numbers");
}

Tensor sizesOf(Call &call, ArrayRef<int64_t> shape) {
  if (shape.empty())
    return Tensor::empty(0, call.builder().getI32Type());
  return concat(llvm::map_to_vector(
                    shape, [&](int64_t size) { return reshape(call.trace().valueOf(size), 1); }),
                0);
}

Results buildShape(Call &call) {
  ArrayRef<int64_t> shape = call.tensor(0).shape;
  auto bound = [&](StringRef name, int64_t otherwise) {
    int64_t given = call.integer(name, otherwise, INT64_MIN, INT64_MAX);
    return std::clamp<int64_t>(given < 0 ? given + std::ssize(shape) : given, 0, std::ssize(shape));
  };
  int64_t start = bound("start", 0), end = bound("end", std::ssize(shape));
  return sizesOf(call, shape.slice(start, std::max<int64_t>(end - start, 0)));
}

Tensor filled(Call &call, const Tensor &x, Shape shape) {
  // What the exporter repeated for each row of its fixed batch.
  if (std::optional<int64_t> rows = call.importer.exportedBatch;
      rows > 1 && !hasBatch(shape) && shape.size() > 1 && shape.front() == rows &&
      (x.shape.size() < shape.size() || x.shape.front() == 1))
    shape.front() = kBatch;
  call.require(layers::checkShape(shape));
  return llvm::is_contained(shape, 0) ? Tensor::empty(shape, x.element) : expand(x.expr, shape);
}

Results buildConstantOfShape(Call &call) {
  const Attribute *value = call.attribute("value");
  if (value && (!value->tensor || value->tensor->count() > 1))
    call.refuse("it needs a tensor of one element as 'value'");
  Tensor x = value ? call.importer.constant(*value->tensor, call.place)
                   : nn::scalar(call.builder(), call.builder().getF32Type(), 0);
  if (!x.expr)
    call.refuse("it needs a tensor of one element as 'value'");
  Tensor y = filled(call, reshape(x.expr, {}), call.shapeFrom(0));
  y.isClamped = x.isClamped;
  return y;
}

Results buildExpand(Call &call) {
  const Tensor &x = call.tensor(0);
  Shape wanted = call.shapeFrom(1);
  for (auto [size, own] : llvm::zip(llvm::reverse(wanted), llvm::reverse(x.shape)))
    if (isBatchAxis(own) && size == call.importer.exportedBatch)
      size = own;
  std::optional<Shape> shape = nn::broadcastShapes(x.shape, wanted);
  if (!shape)
    call.refuse("cannot expand {} to {}", describe(x.shape), describe(wanted));
  return filled(call, x, *shape);
}

std::optional<Size> lengthOfRange(Call &call) {
  std::optional<SmallVector<Known>> start = call.known(0), limit = call.known(1),
                                    step = call.known(2);
  if (!start || !limit || !step || step->front().formula)
    return std::nullopt;
  const Known &first = start->front(), &last = limit->front(), &each = step->front();
  if (each.number == 0)
    call.refuse("its step is 0");
  if (!first.formula && !last.formula) {
    double count = std::ceil((last.number - first.number) / each.number);
    return count > 0 ? int64_t(std::min(count, double(kMaxElements + 1))) : 0;
  }
  if (!first.size() || !last.size() || !each.size())
    return std::nullopt;
  auto stride = int64_t(std::abs(each.number));
  Size span = (*last.size() - *first.size()) * (each.number < 0 ? -1 : 1);
  return call.isAtMost(1, span) ? (span + (stride - 1)) / stride : 0;
}

Results buildRange(Call &call) {
  call.ignore({"stash_type"});
  Expr start = widen(call.scalar(0)), step = widen(call.scalar(2));
  call.checkAlike({start, widen(call.scalar(1)), step});
  std::optional<Size> length = lengthOfRange(call);
  Shape shape = length ? call.checked(*length) : call.declaredShape(1);
  if (shape.size() != 1)
    call.refuse("the file gives its result the shape {}", describe(shape));
  if (shape.front() == 0)
    return Tensor::empty(shape, start.element());
  return convert(nn::iota(call.builder(), shape.front()), start.element()) * step + start;
}

/// How far each element lies above the diagonal of the last two axes.
Expr aboveDiagonal(Call &call, Expr x) {
  if (x.rank() < 2)
    call.refuse("it needs a matrix, but is given {}", describe(x.shape()));
  return positionsAlong(x, x.rank() - 1) - positionsAlong(x, x.rank() - 2);
}

Results buildEyeLike(Call &call) {
  Expr x = call.any(0), isOn = aboveDiagonal(call, x) == double(call.integer("k", 0));
  auto type = DataType(call.integer("dtype", 0));
  Type element = type == DataType::Undefined ? x.element() : elementFor(call.builder(), type);
  if (!element)
    call.refuse("nnc does not support the type {}", nameOf(type));
  return expand(element.isInteger(1) ? isOn : convert(toInteger(isOn), element), x.shape());
}

Results buildTrilu(Call &call) {
  Expr x = call.any(0);
  if (x.rank() < 2)
    call.refuse("it needs a matrix, but is given {}", describe(x.shape()));
  Expr column = positionsAlong(x, x.rank() - 1), edge = positionsAlong(x, x.rank() - 2);
  if (call.has(1))
    edge = edge + toInteger(call.scalar(1));
  Expr isKept = call.flag("upper", true) ? column >= edge : column <= edge;
  return expand(layers::where(isKept, compacted(x), x.scalar(0)), x.shape());
}

Results buildOneHot(Call &call) {
  Expr indices = toInteger(call.any(0)), values = call.any(2);
  if (values.shape() != ArrayRef<int64_t>(2))
    call.refuse("input 3 must hold two values");
  int64_t axis = call.axis(call.integer("axis", -1), indices.rank() + 1);
  std::optional<SmallVector<Known>> depth =
      call.importer.assuming.elementsOf(toInteger(call.scalar(1)));
  Shape shape(indices.shape());
  shape.insert(shape.begin() + axis, 1);
  Expr wanted = reshape(indices, shape);
  Shape result = depth ? call.checked(*depth->front().size()) : call.declaredShape(1);
  shape[axis] = depth ? result.front() : result.size() == shape.size() ? result[axis] : 0;
  if (shape[axis] == 0)
    call.refuse("it needs at least one class");
  call.require(layers::checkShape(shape));
  Expr classes = alongAxis(nn::iota(call.builder(), shape[axis]), axis, wanted.rank());
  auto value = [&](int64_t position) { return reshape(slice(values, 0, position, 1), {}); };
  return layers::where(wrapped(wanted, sizeAlong(classes, axis)) == classes, value(1), value(0));
}

/// a - b cos(x) + c cos(2 x) over one period.
Expr cosineWindow(Call &call, double a, double b, double c = 0) {
  if (DataType(call.integer("output_datatype", 1)) != DataType::Float)
    call.refuse("nnc makes only windows of FLOAT");
  Shape shape = call.shapeFrom(0);
  if (shape.size() != 1 || shape.front() == 0)
    call.refuse("it needs one length from 1 up");
  Expr position = toFloat(nn::iota(call.builder(), shape.front()));
  Expr turns = position / (toFloat(sizeAlong(position, 0)) - (call.flag("periodic", true) ? 0 : 1));
  return a - b * map(MapKind::CosPi, 2 * turns) + c * map(MapKind::CosPi, 4 * turns);
}

Expr draw(Call &call, ArrayRef<int64_t> shape) {
  if (DataType(call.integer("dtype", 1)) != DataType::Float)
    call.refuse("nnc draws only numbers of type FLOAT");
  Trace &trace = call.trace();
  Expr key = trace.nextKey();
  if (call.op().contains("Normal"))
    return layers::drawNormal(key, trace.nextKey(), shape) * call.real("scale", 1) +
           call.real("mean", 0);
  double low = call.real("low", 0);
  return layers::drawUniform(key, shape) * (call.real("high", 1) - low) + low;
}

Results buildRandom(Call &call) {
  const Attribute *given = call.attribute("shape");
  Shape shape = call.list("shape", given ? given->integers.size() : 0, 1);
  call.require(layers::checkShape(shape));
  return draw(call, shape);
}

Results buildRandomLike(Call &call) { return draw(call, call.any(0).shape()); }

} // namespace

Operators makingOperators() {
  return {
      {"Constant", buildConstant},
      {"ConstantOfShape", buildConstantOfShape},
      {"Expand", buildExpand},
      {"Shape", buildShape},
      {"Size",
       [](Call &call) { return call.trace().valueOf(Size::productOf(call.tensor(0).shape)); }},
      {"Range", buildRange},
      {"EyeLike", buildEyeLike},
      {"Trilu", buildTrilu},
      {"OneHot", buildOneHot},
      {"HannWindow", [](Call &call) { return cosineWindow(call, 0.5, 0.5); }},
      {"BlackmanWindow", [](Call &call) { return cosineWindow(call, 0.42, 0.5, 0.08); }},
      {"HammingWindow",
       [](Call &call) {
         bool isOld = call.opset() < 29;
         return cosineWindow(call, call.real("alpha", isOld ? 25.0 / 46 : 0.54),
                             call.real("beta", isOld ? 21.0 / 46 : 0.46));
       }},
      {"RandomNormal", buildRandom},
      {"RandomUniform", buildRandom},
      {"RandomNormalLike", buildRandomLike},
      {"RandomUniformLike", buildRandomLike},
  };
}

} // namespace nnc::frontend::onnx
