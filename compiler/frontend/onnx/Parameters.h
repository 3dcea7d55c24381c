// ONNX does not say which initializers are parameters, and exporters rename, transpose and merge
// them. docs/onnx.md has the rules by which they are found again.
#pragma once

#include "compiler/frontend/onnx/File.h"

namespace nnc::frontend::onnx {

/// Sets the `use` and `parameter` of the main graph's initializers, and gives each parameter that
/// was merged with an equal one its own again.
void findParameters(File &file);

} // namespace nnc::frontend::onnx
