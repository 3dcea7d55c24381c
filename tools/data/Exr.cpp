// OpenEXR files, by TinyEXR.
#include "tools/data/Files.h"
#include "tools/data/Image.h"
#include "tools/data/Limits.h"
#include "tools/data/Text.h"

#include <algorithm>
#include <array>
#include <memory>
#include <optional>
#include <tinyexr.h>
#include <utility>

namespace nnc::runtime {
namespace {

template <typename Element>
using Allocated = std::unique_ptr<Element, decltype(&std::free)>;

void require(int status, const char *&message) {
  std::string cause = message ? message : "it is damaged";
  FreeEXRErrorMessage(std::exchange(message, nullptr));
  if (status != TINYEXR_SUCCESS)
    fail(NNC_INVALID_ARGUMENT, "cannot read the OpenEXR image: ", quote(cause));
}

struct Header : EXRHeader {
  Header() { InitEXRHeader(this); }
  Header(const Header &) = delete;
  Header &operator=(const Header &) = delete;
  ~Header() { FreeEXRHeader(this); }
};

/// The plane of each of the picture's channels; none for an alpha that the file lacks.
std::vector<std::optional<int>> findPlanes(const Header &header) {
  if (header.num_channels == 1)
    return {0};
  std::vector<std::optional<int>> planes;
  for (std::string_view name : {"R", "G", "B", "A"}) {
    planes.emplace_back();
    for (int plane = 0; plane < header.num_channels; ++plane)
      if (name == header.channels[plane].name)
        planes.back() = plane;
    if (!planes.back() && name != "A")
      fail(NNC_INVALID_ARGUMENT, "the OpenEXR image has no channel ", quote(name));
  }
  return planes;
}

} // namespace

Picture decodeExr(std::string_view file) {
  // Deflate's best, on one channel of halves.
  constexpr int64_t kMostPixelsPerByte = kBestDeflateRatio / 2;
  const auto *bytes = reinterpret_cast<const unsigned char *>(file.data());
  const char *message = nullptr;
  EXRVersion version;
  Header header;
  require(ParseEXRVersionFromMemory(&version, bytes, file.size()), message);
  if (version.multipart || version.non_image)
    fail(NNC_INVALID_ARGUMENT, "the OpenEXR image has several parts, or is deep");
  // TinyEXR reads out of bounds in a tiled file that is damaged.
  if (version.tiled)
    fail(NNC_INVALID_ARGUMENT, "the OpenEXR image is tiled; save it in scan lines");
  require(ParseEXRHeaderFromMemory(&header, &version, bytes, file.size(), &message), message);
  // TinyEXR goes on when a PIZ chunk fails to decode, and gives wrong values.
  if (header.compression_type == TINYEXR_COMPRESSIONTYPE_PIZ)
    fail(NNC_INVALID_ARGUMENT, "the OpenEXR image is compressed with PIZ; save it with ZIP");
  const EXRBox2i &window = header.data_window;
  int64_t width = int64_t{window.max_x} - window.min_x + 1,
          height = int64_t{window.max_y} - window.min_y + 1;
  std::vector<std::optional<int>> planes = findPlanes(header);
  Picture picture(std::ssize(file), kMostPixelsPerByte, Type::f32,
                  std::min<int64_t>(height, INT32_MAX), std::min<int64_t>(width, INT32_MAX),
                  std::ssize(planes));
  checkUnpackedSize(file.size(), sizeof(float) * width * height * header.num_channels);
  for (const EXRChannelInfo &channel : std::span(header.channels, header.num_channels))
    if (channel.pixel_type == TINYEXR_PIXELTYPE_UINT || channel.x_sampling != 1 ||
        channel.y_sampling != 1)
      fail(NNC_INVALID_ARGUMENT,
           "the OpenEXR image has a channel of integers, or a subsampled one");

  std::fill_n(header.requested_pixel_types, header.num_channels, TINYEXR_PIXELTYPE_FLOAT);
  EXRImage image;
  InitEXRImage(&image);
  image.num_channels = header.num_channels; // A load that fails frees this many planes.
  require(LoadEXRImageFromMemory(&image, &header, bytes, file.size(), &message), message);
  std::unique_ptr<EXRImage, decltype(&FreeEXRImage)> owner(&image, FreeEXRImage);
  if (ImageSize{.width = image.width, .height = image.height} != picture.size())
    fail(NNC_INVALID_ARGUMENT, "the OpenEXR image's size is damaged");
  for (size_t i = 0; i < picture.samples.size(); ++i) {
    std::optional<int> plane = planes[i % planes.size()];
    picture.samples.set(
        i, plane ? reinterpret_cast<const float *>(image.images[*plane])[i / planes.size()] : 1);
  }
  return picture;
}

std::string encodeExr(const Array &pixels, ImageSize size, int channels) {
  // In the order of their names, as the format wants.
  std::string_view stored = std::array{"Y", "YA", "RGB", "RGBA"}[channels - 1];
  std::string names(stored);
  std::ranges::sort(names);
  std::vector<EXRChannelInfo> infos(channels);
  std::vector<int> types(channels, TINYEXR_PIXELTYPE_FLOAT);
  std::vector<std::vector<float>> planes(channels);
  std::vector<unsigned char *> starts;
  for (int channel = 0; channel < channels; ++channel) {
    infos[channel].name[0] = names[channel];
    for (size_t i = stored.find(names[channel]); i < pixels.size(); i += channels)
      planes[channel].push_back(float(pixels.get(i) / (isFloat(pixels.type) ? 1 : UINT8_MAX)));
    starts.push_back(reinterpret_cast<unsigned char *>(planes[channel].data()));
  }

  EXRHeader header;
  InitEXRHeader(&header);
  header.num_channels = channels;
  header.channels = infos.data();
  header.pixel_types = header.requested_pixel_types = types.data();
  header.compression_type = TINYEXR_COMPRESSIONTYPE_ZIP;
  EXRImage image;
  InitEXRImage(&image);
  image.images = starts.data();
  image.num_channels = channels;
  image.width = size.width;
  image.height = size.height;
  unsigned char *encoded = nullptr;
  size_t bytes = SaveEXRImageToMemory(&image, &header, &encoded, nullptr);
  Allocated<unsigned char> file(encoded, std::free);
  if (bytes == 0)
    throw std::bad_alloc();
  return {reinterpret_cast<const char *>(encoded), bytes};
}

} // namespace nnc::runtime
