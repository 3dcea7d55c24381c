// Follows single elements through a traced model. A position is row-major, at a batch of 1.
#pragma once

#include "dialects/nn/Ops.h"

namespace nnc::frontend {

struct Element {
  Value tensor;
  int64_t position;
};

class Elements {
public:
  /// Its value, if constants alone give it.
  std::optional<double> constantAt(Element element) { return constantAt(element, 0); }
  /// The element of an operand that it is a copy of, as in a view or a lookup at known indices.
  std::optional<Element> originOf(Element element) { return originOf(element, 0); }

private:
  std::optional<double> constantAt(Element element, int depth);
  std::optional<double> compute(Element element, int depth);
  std::optional<Element> originOf(Element element, int depth);

  DenseMap<std::pair<Value, int64_t>, std::optional<double>> computed;
};

} // namespace nnc::frontend
