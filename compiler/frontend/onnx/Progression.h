// Exporters write slices and broadcasts as lookups at `arange`. Indices that only count are found
// here, so that those become views again.
#pragma once

#include "compiler/frontend/onnx/Folder.h"

namespace nnc::frontend::onnx {

/// The axes whose size is not 1.
nn::Shape longAxes(ArrayRef<int64_t> shape);

/// An i32 tensor whose element is `first` plus its position along each axis times that one's step.
struct Progression {
  static std::optional<Progression> of(Value value, Folder &folder);

  Progression operator+(const Progression &other) const;
  Progression operator*(const Size &factor) const;
  /// Whether it is the position along `axis`.
  bool counts(int64_t axis) const;
  bool isNeverNegative() const;

  Size first;
  /// 0 for an axis of one element.
  SmallVector<Size> steps;
};

} // namespace nnc::frontend::onnx
