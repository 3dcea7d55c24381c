// Radiance's HDR files, by stb_image.
#include "tools/data/Picture.h"

#include <cstring>
#include <memory>
#include <stb_image.h>

namespace nnc::runtime {
namespace {

/// stb takes the end of a file for zeros, and then may never finish. So this gives it other bytes,
/// and notes that it asked for them.
struct Feed {
  static int read(void *user, char *room, int bytes) {
    auto &self = *static_cast<Feed *>(user);
    // stb fills its buffer with more than it needs, but only when that is empty.
    if (self.rest.empty()) {
      self.ranOut = true;
      std::memset(room, '\n', bytes);
      return bytes;
    }
    size_t given = self.rest.copy(room, bytes);
    self.rest.remove_prefix(given);
    self.ranOut |= given < size_t(bytes) && bytes <= kPixelBytes;
    return static_cast<int>(given);
  }

  static constexpr int kPixelBytes = 4;
  static constexpr stbi_io_callbacks kCallbacks{
      .read = read, .skip = [](void *, int) {}, .eof = [](void *) { return 0; }};

  std::string_view rest;
  bool ranOut = false;
};

[[noreturn]] void reject() {
  fail(NNC_INVALID_ARGUMENT, "the HDR image is damaged, or of a rare kind");
}

} // namespace

Picture decodeHdr(std::string_view file) {
  constexpr int kChannels = 3;
  // Eight bytes hold a run of at most 127 pixels.
  constexpr int64_t kMostPixelsPerByte = 16;
  const auto *bytes = reinterpret_cast<const stbi_uc *>(file.data());
  int length = static_cast<int>(std::min<size_t>(file.size(), INT32_MAX));
  ImageSize size;
  if (!stbi_is_hdr_from_memory(bytes, length) ||
      !stbi_info_from_memory(bytes, length, &size.width, &size.height, nullptr))
    reject();
  Picture picture(length, kMostPixelsPerByte, Type::f32, size.height, size.width, kChannels);

  Feed feed{.rest = file};
  ImageSize loaded;
  std::unique_ptr<float, void (*)(void *)> samples(
      stbi_loadf_from_callbacks(&Feed::kCallbacks, &feed, &loaded.width, &loaded.height, nullptr,
                                kChannels),
      stbi_image_free);
  if (!samples || feed.ranOut || loaded.pixels() != size.pixels())
    reject();
  std::memcpy(picture.samples.bytes.data(), samples.get(), picture.samples.bytes.size());
  return picture;
}

} // namespace nnc::runtime
