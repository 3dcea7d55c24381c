// The backward pass through an activation such as gelu needs its derivative. Made from the kept
// input, that repeats the activation's costly part. So the forward pass makes the derivative, and
// keeps a narrow copy of it in place of the input.
#pragma once

#include "dialects/nn/Ops.h"

namespace nnc {

/// Does that where `input`, a layer's result, is read by nothing but one activation and its
/// gradient. Says whether it did, and then leaves dead ops.
bool keepSlope(Value input, Type narrow);

} // namespace nnc
