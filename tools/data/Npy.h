// Reads and writes NumPy's .npy files.
#pragma once

#include "tools/data/Elements.h"

namespace nnc::runtime {

StoredArray openNpy(std::unique_ptr<Stream> stream);

/// NumPy has no bf16, so that is written as f32.
void writeNpy(const std::filesystem::path &path, const Array &array);

} // namespace nnc::runtime
