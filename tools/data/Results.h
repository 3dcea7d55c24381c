// Saves what an entry wrote, in the format that the file's ending names.
#pragma once

#include "tools/data/Picture.h"
#include "tools/data/Safetensors.h"

namespace nnc::runtime {

/// `image` is set if the rows are the pixels of one. Only safetensors keeps the `metadata`.
void saveResults(const std::filesystem::path &path, const NamedArrays &results,
                 std::optional<ImageSize> image = {}, const Metadata &metadata = {});

} // namespace nnc::runtime
