// Prints a manifest with one line for each buffer, tensor, kernel and dispatch.
#pragma once

#include "llvm/Support/JSON.h"

namespace nnc {

std::string manifestText(const llvm::json::Value &manifest);

} // namespace nnc
