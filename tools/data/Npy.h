// Reads and writes NumPy's .npy files.
#pragma once

#include "tools/data/Elements.h"

namespace nnc::runtime {

/// `input` is as for readElements.
Array readNpy(Stream &stream, const nnc_tensor_info *input);

/// NumPy has no bf16, so that is written as f32.
void writeNpy(const std::filesystem::path &path, const Array &array);

} // namespace nnc::runtime
