// A folder of pictures, with a sub-folder for each class.
#pragma once

#include "tools/data/Numbering.h"

namespace nnc::runtime {

/// A row for each file, resized to the input's shape.
Array readImages(std::span<const std::filesystem::path> files, const nnc_tensor_info &input);

/// In the order of the sub-folders' names, and then of the paths. A folder with no sub-folders
/// gives its own pictures.
Array readFolderImages(const std::filesystem::path &folder, const nnc_tensor_info &input);

/// The class of each of those pictures.
Array readFolderLabels(const std::filesystem::path &folder, const nnc_tensor_info &input,
                       Numbering &numbering);

bool hasImageEnding(const std::filesystem::path &file);

} // namespace nnc::runtime
