// The steps of a model as its author wrote them, for `nnc summary`.
#pragma once

#include "compiler/frontend/Frontend.h"
#include "passes/plan/Cost.h"

namespace nnc {

struct OutlineRow {
  enum class Kind { Input, Parameter, Step };

  Kind kind;
  /// Of a step that has none, its position.
  std::string name;
  /// The functions that a step calls, and how often it repeats.
  std::string operation;
  unsigned line = 0;
  /// Empty where a step gives a number or a list.
  std::string type;
  /// Each size is a number, `batch`, or a multiple of that.
  SmallVector<fusion::Amount> shape;
  /// The elements of the parameters that it makes, running statistics included.
  int64_t parameters = 0;
  /// Two for each multiply-add of its matmuls, in inference.
  fusion::Amount flops;
};

/// Takes a model at Phase::Nn, with fixed sizes.
FailureOr<std::vector<OutlineRow>> outlineModel(const Model &model);

} // namespace nnc
