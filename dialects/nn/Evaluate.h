// What each map means, on one element. A double holds every element type exactly.
#pragma once

#include "dialects/nn/Ops.h"

namespace nnc::nn {

/// The number of operands of a map.
unsigned arityOf(MapKind kind);

/// One element of `map`. Results of type f32 are not rounded.
double evaluate(MapOp map, ArrayRef<double> inputs);

/// The number in a float or integer attribute.
double numberOf(Attribute element);

/// The tensor of shape [] that `value` is, or repeats through views; otherwise null.
Value repeatedScalar(Value value);

/// The number that every element of `value` is known to be.
std::optional<double> repeatedConstant(Value value);

} // namespace nnc::nn
