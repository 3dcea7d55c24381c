// BMP, GIF, PPM and Radiance's HDR files, by stb_image.
#include "tools/data/Elements.h"
#include "tools/data/Picture.h"

#include <cstring>
#include <memory>
#include <regex>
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
      std::memset(room, self.filler, bytes);
      return bytes;
    }
    size_t given = self.rest.copy(room, bytes);
    self.rest.remove_prefix(given);
    self.ranOut |= given < size_t(bytes) && bytes != kBufferBytes;
    return static_cast<int>(given);
  }

  static void skip(void *user, int bytes) {
    auto &self = *static_cast<Feed *>(user);
    self.rest.remove_prefix(std::min<size_t>(bytes, self.rest.size()));
  }

  static constexpr int kBufferBytes = 128;
  static constexpr stbi_io_callbacks kCallbacks{
      .read = read, .skip = skip, .eof = [](void *) { return 0; }};

  std::string_view rest;
  char filler;
  bool ranOut = false;
};

struct Format {
  const char *name;
  int64_t mostPixelsPerByte;
  Type type = Type::u8;
  /// A byte that ends whatever stb is reading.
  char filler = '\n';
};

[[noreturn]] void reject(const char *format) {
  fail(NNC_INVALID_ARGUMENT, "the ", format, " image is damaged, or of a rare kind");
}

Picture decode(std::string_view file, Format format) {
  int length = static_cast<int>(std::min<size_t>(file.size(), INT32_MAX)), channels = 0;
  ImageSize size, loaded;
  if (!stbi_info_from_memory(reinterpret_cast<const stbi_uc *>(file.data()), length, &size.width,
                             &size.height, &channels))
    reject(format.name);
  // A BMP's height is negative if its rows run from the top.
  Picture picture(length, format.mostPixelsPerByte, format.type, std::abs(int64_t{size.height}),
                  size.width, channels);

  Feed feed{.rest = file, .filler = format.filler};
  auto load = [&](auto *function) -> void * {
    return function(&Feed::kCallbacks, &feed, &loaded.width, &loaded.height, nullptr, channels);
  };
  std::unique_ptr<void, void (*)(void *)> samples(picture.isHdr() ? load(stbi_loadf_from_callbacks)
                                                                  : load(stbi_load_from_callbacks),
                                                  stbi_image_free);
  if (!samples || feed.ranOut || loaded != picture.size())
    reject(format.name);
  std::memcpy(picture.samples.bytes.data(), samples.get(), picture.samples.bytes.size());
  return picture;
}

} // namespace

Picture decodeBmp(std::string_view file) {
  return decode(file, {.name = "BMP", .mostPixelsPerByte = 8});
}

// A code of 12 bits stands for at most 4096 pixels.
Picture decodeGif(std::string_view file) {
  return decode(file, {.name = "GIF", .mostPixelsPerByte = 4096, .filler = 0});
}

// Eight bytes hold a run of at most 127 pixels.
Picture decodeHdr(std::string_view file) {
  return decode(file, {.name = "HDR", .mostPixelsPerByte = 16, .type = Type::f32});
}

// stb neither tells the value of white, nor puts the bytes of wide samples in order.
Picture decodePpm(std::string_view file) {
  constexpr size_t kLongestHeader = 1024;
  static const std::string kField = R"((?:\s|#[^\r\n]*[\r\n])+(\d{1,9}))";
  static const std::regex kHeader("P[56]" + kField + kField + kField + R"(\s)");
  std::string start(file.substr(0, kLongestHeader));
  std::smatch header;
  if (!std::regex_search(start, header, kHeader, std::regex_constants::match_continuous))
    reject("PPM");
  int white = std::stoi(header[3]);
  bool isWide = white > UINT8_MAX;
  Picture picture(std::ssize(file), 1, isWide ? Type::u16 : Type::u8, std::stoi(header[2]),
                  std::stoi(header[1]), file[1] == '5' ? 1 : 3);
  std::string_view raster = file.substr(header.length()).substr(0, picture.samples.bytes.size());
  if (white == 0 || white > UINT16_MAX || raster.size() != picture.samples.bytes.size())
    reject("PPM");
  if (isWide)
    picture.samples =
        readElements(*streamPart(InputFile::inMemory(raster), 0, raster.size()),
                     {.type = Type::u16, .shape = picture.samples.shape, .bigEndian = true});
  else
    picture = decode(file, {.name = "PPM", .mostPixelsPerByte = 1});
  picture.white = white;
  return picture;
}

} // namespace nnc::runtime
