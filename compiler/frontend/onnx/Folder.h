// ONNX computes shapes with tensors. The importer builds those like any others, and this works out
// what they hold, as numbers or as formulas of the run-time sizes.
#pragma once

#include "compiler/frontend/Trace.h"

namespace nnc::frontend::onnx {

/// One element: `number`, or else `formula / denominator`.
struct Known {
  /// None for a fraction.
  std::optional<Size> size() const;

  double number = 0;
  std::optional<Size> formula;
  int64_t denominator = 1;
};

class Folder {
public:
  /// If it `assumes`, it takes a comparison of sizes to come out as for the tuned ones, and hosts
  /// refuse the others.
  Folder(Trace &trace, bool assumes) : trace(trace), assumes(assumes) {}

  /// In row-major order. None if the tensor is large, or an element depends on data.
  std::optional<SmallVector<Known>> elementsOf(Expr x);
  /// The one element that all of a tensor of any size is known to be.
  std::optional<Known> repeatedIn(Value value);
  std::optional<bool> isAtMost(const Size &a, const Size &b);

private:
  using Element = std::optional<Known>;
  using Elements = SmallVector<Element, 0>;

  const Elements *fold(Value value);
  Elements compute(Operation *op, ArrayRef<const Elements *> operands);
  Element apply(nn::MapOp op, ArrayRef<Element> operands);
  Element applyToFormulas(nn::MapOp op, const Known &a, const Known &b);

  Trace &trace;
  bool assumes;
  /// Null for a value of which nothing is known.
  DenseMap<Value, std::unique_ptr<Elements>> folded;
  int depth = 0;
};

} // namespace nnc::frontend::onnx
