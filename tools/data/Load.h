// Reads a source in the type and shape that its input has.
#pragma once

#include "tools/data/Picture.h"
#include "tools/data/Source.h"

namespace nnc::runtime {

struct Loaded {
  Array array;
  /// Set if the rows are the pixels of an image.
  std::optional<ImageSize> image;
  // As in `Table`.
  std::string doubt;
  std::vector<bool> isIncomplete;
  std::vector<double> means;
};

Loaded load(const Source &source, const nnc_tensor_info &input, Numbering &numbering);

/// Whether it is a table or a folder's labels, which alone can have class names.
bool mayHaveClasses(const Source &source);

/// A .npz file, or else safetensors.
std::unique_ptr<Archive> openArchive(const std::filesystem::path &path);

} // namespace nnc::runtime
