#include "tools/data/Picture.h"

#include "tools/data/Files.h"
#include "tools/data/Limits.h"

#include <algorithm>
#include <array>

namespace nnc::runtime {
namespace {

constexpr int kFirstTransposed = 5, kLastOrientation = 8;

} // namespace

Picture::Picture(int64_t fileBytes, int64_t mostPixelsPerByte, Type type, int64_t height,
                 int64_t width, int64_t channels) {
  if (height <= 0 || width <= 0 || height * width > kMaxPixels)
    fail(NNC_INVALID_ARGUMENT, "it has ", width, " x ", height, " pixels, and the limit is 1 to ",
         kMaxPixels);
  if (height * width > fileBytes * mostPixelsPerByte)
    fail(NNC_INVALID_ARGUMENT, "it is damaged: too short for its ", width, " x ", height,
         " pixels");
  Shape shape{height, width, channels};
  checkUnpackedSize(fileBytes, countElements(shape) * sizeOf(type));
  samples = allocate(type, shape);
}

ImageSize Picture::size() const {
  int height = static_cast<int>(samples.shape[0]), width = static_cast<int>(samples.shape[1]);
  return orientation < kFirstTransposed ? ImageSize{width, height} : ImageSize{height, width};
}

double Picture::white() const {
  return isHdr() ? 1 : samples.type == Type::u16 ? UINT16_MAX : UINT8_MAX;
}

void Picture::readRow(int y, int channels, std::span<double> values) const {
  int64_t height = samples.shape[0], width = samples.shape[1], stored = samples.shape[2];
  bool fromRight = orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8;
  bool fromBottom = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  auto next = values.begin();
  for (int x = 0, count = size().width; x < count; ++x) {
    auto [row, column] = orientation < kFirstTransposed ? std::pair(y, x) : std::pair(x, y);
    int64_t first = ((fromBottom ? height - 1 - row : row) * width +
                     (fromRight ? width - 1 - column : column)) *
                    stored;
    std::array<double, 3> colour;
    for (int64_t i = 0; i < 3; ++i)
      colour[i] = samples.get(first + (stored < 3 ? 0 : i));
    if (channels < 3) // The weights of ITU-R BT.601.
      *next++ = (299 * colour[0] + 587 * colour[1] + 114 * colour[2]) / 1000;
    else
      next = std::ranges::copy(colour, next).out;
    if (channels % 2 == 0)
      *next++ = stored % 2 == 0 ? samples.get(first + stored - 1) : white();
  }
}

Picture decodePicture(std::string_view file) {
  if (file.starts_with("\x89PNG"))
    return decodePng(file);
  if (file.starts_with("\xFF\xD8"))
    return decodeJpeg(file);
  if (file.starts_with("#?"))
    return decodeHdr(file);
  if (file.starts_with("v/1\1"))
    return decodeExr(file);
  fail(NNC_INVALID_ARGUMENT, "not a PNG, JPEG, HDR or OpenEXR image", guessFormat(file));
}

// EXIF is a TIFF file: a byte order, the offset of a directory, and there a count and the entries.
int readOrientation(std::string_view exif) {
  constexpr uint64_t kTag = 0x0112, kEntryBytes = 12, kValueOffset = 8;
  bool bigEndian = exif.starts_with("MM");
  auto number = [&](uint64_t offset, size_t bytes) {
    uint64_t value = 0;
    for (size_t i = 0; i < bytes && offset + bytes <= exif.size(); ++i)
      value = value << 8 | static_cast<uint8_t>(exif[offset + (bigEndian ? i : bytes - 1 - i)]);
    return value;
  };
  uint64_t directory = number(4, 4);
  for (uint64_t i = 0, count = number(directory, 2); i < count; ++i) {
    uint64_t entry = directory + 2 + i * kEntryBytes, value = number(entry + kValueOffset, 2);
    if (number(entry, 2) == kTag && value >= 1 && value <= kLastOrientation)
      return static_cast<int>(value);
  }
  return 1;
}

} // namespace nnc::runtime
