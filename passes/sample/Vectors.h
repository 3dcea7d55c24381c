// Finds the layers that a function computes on vectors of f16: products with a matrix in memory,
// and the simple maps between two of those.
#pragma once

#include "dialects/nn/Ops.h"

namespace nnc::sample {

/// A value whose elements are evenly spaced in a global or a constant.
struct Strided {
  /// A read or a constant.
  Operation *source;
  int64_t offset;
  /// For each axis of the value.
  SmallVector<int64_t> strides;

  static std::optional<Strided> of(Value value);
};

/// With `Cooperative`, a product takes only a whole matrix of the compact buffer.
enum class Vectors : uint8_t { None, Packed, Cooperative };

/// The results of those of `ops` that are such layers.
DenseSet<Value> findVectors(ArrayRef<Operation *> ops, Vectors kind, const SymbolTable &symbols);

} // namespace nnc::sample
