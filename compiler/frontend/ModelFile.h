// The text of a model file, however its editor saved it.
#pragma once

#include "llvm/Support/Error.h"

#include <string>

namespace nnc::frontend {

/// Reads no more than a model may hold, also from a pipe. "-" is standard input.
llvm::Expected<std::string> readModelFile(llvm::StringRef path);

/// UTF-8 with no byte order mark, whose lines end in '\n'. Bytes that are not text stay as they
/// are.
std::string plainText(llvm::StringRef bytes);

} // namespace nnc::frontend
