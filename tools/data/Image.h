// A picture as data. There is no gamma conversion: samples go from 0 to 1 as floats, and from 0 to
// 255 as integers. An HDR image keeps its values.
#pragma once

#include "tools/data/Picture.h"

#include <filesystem>

namespace nnc::runtime {

/// [pixels, channels], from the top left.
Array toPixels(const Picture &picture, int64_t channels, Type type);

/// [pixels, 2]: each pixel's centre (x, y), from 0 to 1.
Array pixelCentres(ImageSize size);

/// The sizes of a row of shape [channels, height, width] or [height, width].
struct Planes {
  static std::optional<Planes> of(const Shape &row);

  int channels;
  ImageSize size;
};

/// [channels, height, width], resized with a bilinear filter that does not alias. With `crop` it
/// shows the middle of the picture: the largest part of that shape, or this share of its sides.
Array toPlanes(const Picture &picture, Planes planes, Type type, std::optional<double> crop);

/// A batch of such planes side by side, as rows of pixels.
struct Grid {
  Array pixels;
  ImageSize size;
};
Grid toGrid(const Array &images, Planes planes, int64_t across);

std::string encodeExr(const Array &pixels, ImageSize size, int channels);
std::string encodePng(const Array &pixels, ImageSize size, int channels);
/// The reverse of toPixels: OpenEXR in f32, if the path ends so, or else a PNG, clamped to 8 bits.
void writePicture(const std::filesystem::path &path, const Array &pixels, ImageSize size);

} // namespace nnc::runtime
