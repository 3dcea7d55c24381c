// An image as data: a row for each pixel, from the top left.
#pragma once

#include "runtime/data/Array.h"

#include <filesystem>

namespace nnc::runtime {

struct ImageSize {
  int width = 0;
  int height = 0;

  int64_t pixels() const { return int64_t{width} * height; }
};

ImageSize readImageSize(const std::filesystem::path &path);

/// [pixels, channels], with no gamma conversion: from 0 to 1 if `asFloats`, or else from 0 to 255.
/// An HDR image keeps its values.
Array readPixels(const std::filesystem::path &path, int64_t channels, bool asFloats);

/// [pixels, 2]: each pixel's centre (x, y), from 0 to 1.
Array pixelCentres(ImageSize size);

/// The reverse of readPixels, at 8 bits. Values out of range are clamped.
void writePng(const std::filesystem::path &path, const Array &pixels, ImageSize size);

} // namespace nnc::runtime
