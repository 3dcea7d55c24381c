// A value of an ONNX graph while it is imported.
#pragma once

#include "compiler/frontend/Term.h"
#include "layers/Attention.h"

namespace nnc::frontend::onnx {

/// What has happened to the product of two tensors, which may turn out to be attention.
struct Scores {
  /// [..., queries, width] and [..., keys, width].
  Expr queries, keys;
  layers::ScoreRules rules;
  bool areNormalized = false;
};

struct Tensor {
  Tensor() = default;
  Tensor(Expr x) : expr(x), shape(x.shape()), element(x.element()) {}
  /// One with no elements, which `nn` does not have.
  static Tensor empty(ArrayRef<int64_t> shape, Type element) {
    Tensor tensor;
    tensor.shape.assign(shape);
    tensor.element = element;
    return tensor;
  }

  /// False for an optional input that is left out.
  explicit operator bool() const { return bool(element); }
  int64_t rank() const { return std::ssize(shape); }

  /// Null if it is empty.
  Expr expr;
  Shape shape;
  Type element;

  /// What it is a reshape of, if it is one. Exporters merge axes round a layer that needs no such
  /// thing here.
  Expr unshaped;
  std::shared_ptr<const Scores> scores;
  /// Not null for a sequence, which has nothing else but an `element` of none.
  std::shared_ptr<const std::vector<Expr>> items;
  /// The tensor whose NaNs it marks.
  Value marksNansOf;
  /// Whether an int64 in it did not fit, and has become the nearest i32.
  bool isClamped = false;
};

using Tensors = SmallVector<Tensor, 1>;

} // namespace nnc::frontend::onnx
