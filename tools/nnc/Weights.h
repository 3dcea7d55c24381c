// Reads the weights that `--function` compiles in.
#pragma once

#include "compiler/Function.h"

namespace nnc::cli {

/// Reads a file that holds `parameters` and, unless it `ignoresExtra`, nothing else.
llvm::Expected<Weights> readWeights(const std::string &path, bool ignoresExtra,
                                    ArrayRef<nn::GlobalOp> parameters);

} // namespace nnc::cli
