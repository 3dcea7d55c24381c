// Safetensors files in f64, apart from the runtime's reader so that they can check each other.
#pragma once

#include "test/interpreter/Interpreter.h"

#include "llvm/Support/Error.h"

#include <map>

namespace nnc::interpreter {

llvm::Expected<std::map<std::string, Tensor>> readSafetensors(StringRef path);

/// Saves each of `globals` under its label: floats as F64, and integers in their own type.
llvm::Error writeSafetensors(StringRef path, ArrayRef<nn::GlobalOp> globals, const Memory &memory);

} // namespace nnc::interpreter
