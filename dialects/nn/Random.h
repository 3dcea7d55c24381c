// Random numbers as pure functions of a key and a counter, so that they need no state and are the
// same on every device.
#pragma once

#include "dialects/nn/Expr.h"

namespace nnc::nn {

/// 32 random bits for each pair of i32 `key` and `counter`, which broadcast against each other.
/// The result is itself a good key.
Expr hashBits(Expr key, Expr counter);

/// An f32 in [0, 1) from the high 24 of 32 random bits.
Expr uniformFromBits(Expr bits);

} // namespace nnc::nn
