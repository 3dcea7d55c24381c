// OpenEXR files, by TinyEXR.
#include "tools/data/Files.h"
#include "tools/data/Image.h"
#include "tools/data/Limits.h"
#include "tools/data/Text.h"

#include <algorithm>
#include <array>
#include <memory>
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
  require(ParseEXRHeaderFromMemory(&header, &version, bytes, file.size(), &message), message);
  const EXRBox2i &window = header.data_window;
  int64_t width = int64_t{window.max_x} - window.min_x + 1,
          height = int64_t{window.max_y} - window.min_y + 1;
  int64_t channels = header.num_channels == 1 ? 1 : 4;
  Picture picture(std::ssize(file), kMostPixelsPerByte, Type::f32,
                  std::min<int64_t>(height, INT32_MAX), std::min<int64_t>(width, INT32_MAX),
                  channels);
  checkUnpackedSize(file.size(), sizeof(float) * width * height * header.num_channels);
  for (const EXRChannelInfo &channel : std::span(header.channels, header.num_channels))
    if (channel.pixel_type == TINYEXR_PIXELTYPE_UINT || channel.x_sampling != 1 ||
        channel.y_sampling != 1)
      fail(NNC_INVALID_ARGUMENT,
           "the OpenEXR image has a channel of integers, or a subsampled one");

  float *decoded = nullptr;
  ImageSize size;
  int status = LoadEXRFromMemory(&decoded, &size.width, &size.height, bytes, file.size(), &message);
  Allocated<float> rgba(decoded, std::free);
  require(size == picture.size() ? status : TINYEXR_ERROR_INVALID_DATA, message);
  for (size_t i = 0; i < picture.samples.size(); ++i)
    picture.samples.set(i, decoded[i * (4 / channels)]);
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
