// Weights that are compiled in.
#pragma once

#include "dialects/nn/Ops.h"

#include "llvm/Support/Error.h"

namespace nnc {

using Weights = DenseMap<nn::GlobalOp, DenseElementsAttr>;

/// Reads a safetensors file that holds `parameters` and nothing else, as f32.
llvm::Expected<Weights> readWeights(StringRef path, ArrayRef<nn::GlobalOp> parameters);

} // namespace nnc
