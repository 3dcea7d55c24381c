#include "compiler/frontend/onnx/Call.h"

#include "compiler/frontend/onnx/Importer.h"
#include "layers/Generators.h"

namespace nnc::frontend::onnx {

Call::Call(Importer &importer, Frame &frame, const Node &node)
    : importer(importer), frame(frame), node(node), place(importer.file.placeOf(node.line)) {
  for (const std::string &name : node.inputs)
    operands.push_back(name.empty() ? Tensor() : importer.valueOf(frame, name, place));
}

int64_t Call::opset() const { return frame.opset; }
Trace &Call::trace() const { return importer.trace; }

//===--- Inputs and outputs ---===//

const Tensor &Call::tensor(size_t input) const {
  if (input >= inputs() || !operands[input])
    refuse("input {} is missing", input + 1);
  return operands[input];
}

Expr Call::any(size_t input) const {
  if (!tensor(input).expr)
    refuse("input {} has no elements", input + 1);
  return operands[input].expr;
}

Expr Call::floats(size_t input, int64_t leastRank) const {
  Expr x = any(input);
  if (!isFloat(x))
    refuse("input {} must hold floats", input + 1);
  if (x.rank() < leastRank)
    refuse("input {} has shape {}, but needs at least {} axes", input + 1, describe(x.shape()),
           leastRank);
  return x;
}

Expr Call::booleans(size_t input) const {
  if (!isBoolean(any(input)))
    refuse("input {} must hold booleans", input + 1);
  return any(input);
}

Expr Call::integers(size_t input) const {
  if (isFloat(any(input)))
    refuse("input {} must hold integers", input + 1);
  return toInteger(any(input));
}

Expr Call::shaped(size_t input, ArrayRef<int64_t> shape) const {
  if (floats(input).shape() != shape)
    refuse("input {} must have shape {}, but has {}", input + 1, describe(shape),
           describe(any(input).shape()));
  return any(input);
}

Expr Call::scalar(size_t input) const {
  if (Size::productOf(any(input).shape()) != 1)
    refuse("input {} must be one number, but has shape {}", input + 1,
           describe(any(input).shape()));
  return reshape(any(input), {});
}

void Call::checkAlike(ArrayRef<Expr> all) const {
  if (!llvm::all_equal(llvm::map_range(all, std::mem_fn(&Expr::element))))
    refuse("its inputs differ in type");
}

DataType Call::declaredType(size_t input) const {
  const Declaration *found = frame.declarationOf(node.inputs[input]);
  return found ? found->type : DataType::Undefined;
}

std::optional<SmallVector<Known>> Call::known(size_t input) const {
  return has(input) ? importer.assuming.elementsOf(any(input)) : SmallVector<Known>();
}

std::optional<SmallVector<Size>> Call::sizes(size_t input) const {
  std::optional<SmallVector<Known>> elements = known(input);
  if (!elements)
    return std::nullopt;
  return llvm::map_to_vector(*elements, [&](const Known &element) {
    if (!element.size())
      refuse("input {} must hold whole numbers", input + 1);
    return *element.size();
  });
}

std::optional<Shape> Call::constants(size_t input) const {
  std::optional<SmallVector<Size>> elements = sizes(input);
  if (!elements ||
      !llvm::all_of(*elements, [](const Size &size) { return size.constant().has_value(); }))
    return std::nullopt;
  return llvm::map_to_vector(*elements, std::mem_fn(&Size::dim));
}

std::optional<double> Call::numberIn(Expr x) const {
  std::optional<Known> same = importer.certain.repeatedIn(x.value());
  return same && !same->formula ? std::optional(same->number) : std::nullopt;
}

Shape Call::declaredShape(size_t input, size_t output) const {
  std::optional<SmallVector<Size>> sizes =
      wants(output) ? importer.declaredShapeOf(frame, node.outputs[output]) : std::nullopt;
  if (!sizes)
    refuse("input {} is known only at run time, and the file does not give the shape of the result",
           input + 1);
  return checked(*sizes);
}

Shape Call::shapeFrom(size_t input) const {
  std::optional<SmallVector<Size>> given = tensor(input) ? sizes(input) : std::nullopt;
  return given ? checked(*given) : declaredShape(input);
}

Shape Call::checked(ArrayRef<Size> sizes) const {
  Shape shape;
  for (const Size &size : sizes) {
    if (size.tuned() < (size.constant() ? 0 : 1) || size.tuned() > kMaxElements)
      refuse("it needs an axis of {} elements", size.describe());
    shape.push_back(size.dim());
  }
  require(layers::checkShape(shape));
  return shape;
}

bool Call::isAtMost(const Size &a, const Size &b) const {
  std::optional<bool> holds = importer.assuming.isAtMost(a, b);
  if (!holds)
    refuse("its result depends on whether {} is at most {}", a.describe(), b.describe());
  return *holds;
}

//===--- Attributes ---===//

const Attribute *Call::attribute(StringRef name) {
  for (const Attribute &each : node.attributes)
    if (each.name == name) {
      asked.push_back(&each);
      return frame.resolve(each);
    }
  return nullptr;
}

void Call::checkAttributes() const {
  for (const Attribute &each : node.attributes)
    if (!llvm::is_contained(asked, &each) && frame.resolve(each))
      refuse("nnc does not support its attribute '{}'", printable(each.name));
}

int64_t Call::integer(StringRef name, std::optional<int64_t> otherwise, int64_t least,
                      int64_t most) {
  const Attribute *given = attribute(name);
  if (!given && otherwise)
    return *otherwise;
  if (!given || given->integers.size() != 1 || given->integers[0] < least ||
      given->integers[0] > most)
    refuse("it needs an integer from {} to {} as '{}'", least, most, name);
  return given->integers[0];
}

double Call::real(StringRef name, double otherwise) {
  const Attribute *given = attribute(name);
  if (given && given->reals.size() != 1)
    refuse("it needs a float as '{}'", name);
  return given ? given->reals[0] : otherwise;
}

StringRef Call::choice(StringRef name, ArrayRef<StringRef> choices) {
  const Attribute *given = attribute(name);
  if (given && (given->texts.size() != 1 || !llvm::is_contained(choices, given->texts[0])))
    refuse("'{}' must be {}", name, listChoices(choices));
  return given ? given->texts[0] : choices.front();
}

Shape Call::list(StringRef name, size_t count, int64_t least, std::optional<int64_t> otherwise) {
  const Attribute *given = attribute(name);
  if ((!given || given->integers.empty()) && otherwise)
    return Shape(count, *otherwise);
  if (!given || given->integers.size() != count ||
      llvm::any_of(given->integers, [&](int64_t n) { return n < least || n > kMaxElements; }))
    refuse("it needs {} integers from {} to {} as '{}'", count, least, kMaxElements, name);
  return given->integers;
}

int64_t Call::axis(int64_t given, int64_t rank) const {
  if (given < -rank || given >= rank)
    refuse("there is no axis {} among {}", given, rank);
  return given < 0 ? given + rank : given;
}

Shape Call::axes(ArrayRef<int64_t> given, int64_t rank) const {
  Shape all;
  for (int64_t each : given) {
    if (llvm::is_contained(all, axis(each, rank)))
      refuse("it names axis {} twice", each);
    all.push_back(axis(each, rank));
  }
  return all;
}

void Call::asInput(StringRef name, size_t input) {
  const Attribute *given = attribute(name);
  if (!given || (given->integers.empty() && given->reals.empty()))
    return;
  operands.resize(std::max(inputs(), input + 1));
  auto whole = llvm::map_to_vector(given->integers, [](int64_t number) {
    return int32_t(std::clamp<int64_t>(number, INT32_MIN, INT32_MAX));
  });
  SmallVector<float> reals(given->reals.begin(), given->reals.end());
  operands[input] = whole.empty() ? layers::constant(builder(), std::ssize(reals), ArrayRef(reals))
                                  : layers::constant(builder(), std::ssize(whole), ArrayRef(whole));
}

void Call::ignore(ArrayRef<StringRef> names) {
  for (StringRef name : names)
    attribute(name);
}

} // namespace nnc::frontend::onnx
