#include "tools/data/Picture.h"

#include "tools/data/Files.h"
#include "tools/data/Limits.h"

#include <algorithm>
#include <array>
#include <cctype>

namespace nnc::runtime {
namespace {

constexpr int kFirstTransposed = 5;
constexpr size_t kBmpHeaderSizeAt = 14;

using Decoder = Picture (*)(std::string_view);

Decoder findDecoder(std::string_view start) {
  constexpr std::pair<std::string_view, Decoder> kFormats[] = {
      {"\x89PNG", decodePng}, {"\xFF\xD8", decodeJpeg}, {"GIF8", decodeGif}, {"v/1\1", decodeExr},
      {"#?", decodeHdr},      {"P5", decodePpm},        {"P6", decodePpm},   {"BM", decodeBmp}};
  for (auto [magic, decoder] : kFormats)
    if (start.starts_with(magic))
      return decoder;
  return start.starts_with("RIFF") && start.substr(4).find("WEBP") == 4 ? decodeWebp : nullptr;
}

} // namespace

Picture::Picture(int64_t fileBytes, int64_t mostPixelsPerByte, Type type, int64_t height,
                 int64_t width, int64_t channels)
    : white(type == Type::f32   ? 1
            : type == Type::u16 ? UINT16_MAX
                                : UINT8_MAX) {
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
      *next++ = stored % 2 == 0 ? samples.get(first + stored - 1) : white;
  }
}

// Text may start with the two letters that mark some formats, so those need more to them.
bool startsAsPicture(std::string_view start) {
  Decoder decoder = findDecoder(start);
  if (decoder == decodeBmp)
    return start.find(std::string_view("\0\0\0", 3), kBmpHeaderSizeAt + 1) == kBmpHeaderSizeAt + 1;
  if (decoder == decodePpm)
    return start.size() > 3 && start[2] == '\n' &&
           (start[3] == '#' || std::isdigit(uint8_t(start[3])));
  if (decoder == decodeHdr)
    return start.starts_with("#?RADIANCE") || start.starts_with("#?RGBE");
  return decoder != nullptr;
}

Picture decodePicture(std::string_view file) {
  if (Decoder decoder = findDecoder(file))
    return decoder(file);
  fail(NNC_INVALID_ARGUMENT, "not a ", kPictureFormats, " image", guessFormat(file));
}

} // namespace nnc::runtime
