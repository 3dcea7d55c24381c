// A folder of pictures or sounds, with a sub-folder for each class.
#pragma once

#include "tools/data/Numbering.h"

namespace nnc::runtime {

enum class Medium : uint8_t { Picture, Sound };

/// By a file's ending or, where that names none, by its first bytes.
std::optional<Medium> mediumOf(const std::filesystem::path &file);

class Folder {
public:
  using Paths = std::vector<std::filesystem::path>;

  /// Without a `medium`, its pictures, or its sounds if it has none. With `takesAll`, files beside
  /// the sub-folders count too.
  Folder(std::filesystem::path path, std::optional<Medium> medium, bool takesAll = false);

  /// The class of each of the files.
  Array readLabels(const nnc_tensor_info &input, Numbering &numbering) const;

  /// In the order of the sub-folders' names, and then of the paths. A folder with no sub-folders
  /// has its own.
  Paths files;

private:
  std::filesystem::path path;
  /// How many of the files each has.
  std::map<std::string, size_t> classes;
};

} // namespace nnc::runtime
