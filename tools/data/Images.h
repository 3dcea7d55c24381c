// Picture files as the rows of an input.
#pragma once

#include "tools/data/Source.h"

namespace nnc::runtime {

/// A row for each file, in the input's shape.
Rows readImages(std::vector<std::filesystem::path> files, const Source &source,
                const nnc_tensor_info &input);

} // namespace nnc::runtime
