// Decodes picture files, which are known by their contents.
#pragma once

#include "tools/data/Array.h"

namespace nnc::runtime {

struct ImageSize {
  int width = 0;
  int height = 0;

  bool operator==(const ImageSize &) const = default;
  int64_t pixels() const { return int64_t{width} * height; }
};

struct Picture {
  /// Makes room for the samples, or fails if they are too many for a file of this size.
  /// `mostPixelsPerByte` is the best that the file's format can do.
  Picture(int64_t fileBytes, int64_t mostPixelsPerByte, Type type, int64_t height, int64_t width,
          int64_t channels);

  /// As it is shown.
  ImageSize size() const;
  bool isHdr() const { return samples.type == Type::f32; }
  /// A row as it is shown, with 1 to 4 channels: grey or RGB, and alpha if their number is even.
  void readRow(int y, int channels, std::span<double> values) const;

  /// [height, width, channels] as stored, in u8, u16 or f32.
  Array samples;
  /// The value of a sample that is white, or opaque.
  double white;
  /// EXIF's code, from 1 to 8, for how to turn and mirror the samples.
  int orientation = 1;
};

constexpr const char *kPictureFormats = "PNG, JPEG, WebP, BMP, GIF, binary PPM, HDR or OpenEXR";

/// By the first `kPictureMarkBytes` of a file.
bool startsAsPicture(std::string_view start);
constexpr size_t kPictureMarkBytes = 32;

/// Of an animation, the first frame.
Picture decodePicture(std::string_view file);
Picture decodeBmp(std::string_view file);
Picture decodeExr(std::string_view file);
Picture decodeGif(std::string_view file);
Picture decodeHdr(std::string_view file);
Picture decodeJpeg(std::string_view file);
Picture decodePng(std::string_view file);
Picture decodePpm(std::string_view file);
Picture decodeWebp(std::string_view file);

} // namespace nnc::runtime
