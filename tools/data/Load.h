// Reads a source in the type and shape that its input has.
#pragma once

#include "tools/data/Picture.h"
#include "tools/data/Source.h"

namespace nnc::runtime {

struct Loaded {
  Rows rows;
  /// Set if the rows are the pixels of an image.
  std::optional<ImageSize> image;
  /// Empty unless each row is a file.
  std::vector<std::filesystem::path> files;
  std::optional<uint32_t> sampleRate;
  /// Without its array.
  Table table;
};

Loaded load(const Source &source, const nnc_tensor_info &input, Numbering &numbering);

/// By its keys and its name. An IDX file may pass for one.
bool mayBeTable(const Source &source);
/// As `readOtherColumns`, for the table that `load` reads with the same arguments.
std::vector<std::vector<std::string>> loadOtherColumns(const Source &source,
                                                       const nnc_tensor_info &input,
                                                       const ClassNames &classes,
                                                       const std::set<size_t> &positions);

/// Whether it is a table or a folder's labels, which alone can have class names.
bool mayHaveClasses(const Source &source);

/// A .npz file, or else safetensors.
std::unique_ptr<Archive> openArchive(const std::filesystem::path &path);

} // namespace nnc::runtime
