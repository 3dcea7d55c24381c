// Reads the weights that `--function` compiles in.
#pragma once

#include "compiler/Function.h"

namespace nnc::cli {

/// Reads a safetensors file that holds `parameters` and nothing else, as f32.
llvm::Expected<Weights> readWeights(const std::string &path, ArrayRef<nn::GlobalOp> parameters);

} // namespace nnc::cli
