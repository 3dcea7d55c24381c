// Activations, as PyTorch defines them. ReLU, sigmoid, softplus and tanh are single ops: see
// `nn::map`.
#pragma once

#include "layers/Types.h"

namespace nnc::layers {

Expr silu(Expr x);
Expr leakyRelu(Expr x, double slope);
Expr elu(Expr x, double alpha);
Expr gelu(Expr x);
/// The approximation with `tanh`.
Expr geluTanh(Expr x);

Expr softmax(Expr x, int64_t axis);
Expr logSoftmax(Expr x, int64_t axis);

} // namespace nnc::layers
