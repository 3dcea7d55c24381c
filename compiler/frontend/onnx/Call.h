// One node while its operator is built: its inputs and attributes, checked as they are asked for.
#pragma once

#include "compiler/frontend/onnx/File.h"
#include "compiler/frontend/onnx/Folder.h"
#include "compiler/frontend/onnx/Tensor.h"

namespace nnc::frontend::onnx {

class Importer;
struct Frame;

class Call {
public:
  Call(Importer &importer, Frame &frame, const Node &node);

  StringRef op() const { return node.op; }
  int64_t opset() const;
  Trace &trace() const;
  ImplicitLocOpBuilder &builder() const { return trace().builder; }

  template <typename... Values>
  [[noreturn]] void refuse(const char *pattern, const Values &...values) const {
    throw ModelError(place, pattern, values...);
  }
  void require(const layers::Check &problem) const { frontend::require(place, problem); }
  /// Refuses any attribute that the operator has not asked for, since it may change the meaning.
  void checkAttributes() const;

  //===--- Inputs and outputs ---===//

  size_t inputs() const { return operands.size(); }
  /// Whether an input is given, and has elements.
  bool has(size_t input) const { return input < inputs() && operands[input].expr; }
  bool holdsSequence(size_t input) const { return bool(operands[input].items); }
  bool wants(size_t output) const { return output < outputs() && !node.outputs[output].empty(); }
  size_t outputs() const { return node.outputs.size(); }

  /// This alone takes an empty one.
  const Tensor &tensor(size_t input) const;
  Expr any(size_t input) const;
  Expr floats(size_t input, int64_t leastRank = 0) const;
  Expr booleans(size_t input) const;
  /// As i32.
  Expr integers(size_t input) const;
  /// Of floats in exactly this shape.
  Expr shaped(size_t input, ArrayRef<int64_t> shape) const;
  /// The only element of an input, in the shape [].
  Expr scalar(size_t input) const;
  /// Refuses inputs that differ in type.
  void checkAlike(ArrayRef<Expr> all) const;
  DataType declaredType(size_t input) const;

  // These give none where the input depends on data, and an empty list where it is left out.
  std::optional<SmallVector<Known>> known(size_t input) const;
  std::optional<SmallVector<Size>> sizes(size_t input) const;
  std::optional<Shape> constants(size_t input) const;
  /// The number that all elements of `x` are, whatever the sizes.
  std::optional<double> numberIn(Expr x) const;

  /// For a result whose shape depends on the data of `input`: the shape that the file gives it.
  Shape declaredShape(size_t input, size_t output = 0) const;
  /// `knownShape`, or else `declaredShape`.
  Shape shapeFrom(size_t input) const;
  /// Refuses sizes that no tensor can have.
  Shape checked(ArrayRef<Size> sizes) const;
  /// Assumes of the run-time sizes what holds for the tuned ones.
  bool isAtMost(const Size &a, const Size &b) const;

  //===--- Attributes ---===//

  const Attribute *attribute(StringRef name);
  int64_t integer(StringRef name, std::optional<int64_t> otherwise = {},
                  int64_t least = -kMaxElements, int64_t most = kMaxElements);
  bool flag(StringRef name, bool otherwise = false) { return integer(name, otherwise) != 0; }
  double real(StringRef name, double otherwise);
  /// The first choice is the default.
  StringRef choice(StringRef name, ArrayRef<StringRef> choices);
  /// Of `count` numbers from `least` up, which are all `otherwise` by default.
  Shape list(StringRef name, size_t count, int64_t least, std::optional<int64_t> otherwise = {});
  /// A negative one counts from the end.
  int64_t axis(int64_t given, int64_t rank) const;
  Shape axes(ArrayRef<int64_t> given, int64_t rank) const;
  /// Later opsets take some attributes as inputs. This makes an older node look so.
  void asInput(StringRef name, size_t input);
  /// For an attribute that changes nothing here.
  void ignore(ArrayRef<StringRef> names);

  Importer &importer;
  Frame &frame;
  const Node &node;
  const Place place;

private:
  Tensors operands;
  SmallVector<const Attribute *> asked;
};

} // namespace nnc::frontend::onnx
