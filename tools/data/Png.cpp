// libpng's errors leave it as exceptions, which unwind through its C as its own longjmp would.
#include "tools/data/Limits.h"
#include "tools/data/Orientation.h"
#include "tools/data/Picture.h"

#include <charconv>
#include <climits>
#include <png.h>

namespace nnc::runtime {
namespace {

/// ImageMagick writes a profile as three lines of heading, and then lines of hexadecimal digits.
std::string unpackRawProfile(std::string_view text) {
  for (int line = 0; line < 3; ++line)
    text.remove_prefix(text.find('\n') + 1); // Nothing, if there is no further line.
  std::string digits(text), bytes;
  std::erase(digits, '\n');
  for (size_t at = 0; at + 2 <= digits.size(); at += 2) {
    uint8_t byte = 0;
    std::from_chars(&digits[at], &digits[at + 2], byte, 16);
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

class PngDecoder {
public:
  explicit PngDecoder(std::string_view file) : rest(file) {
    png = png_create_read_struct(PNG_LIBPNG_VER_STRING, nullptr, reject,
                                 [](png_structp, const char *) {});
    info = png_create_info_struct(png);
    if (!info)
      throw std::bad_alloc();
    png_set_read_fn(png, this, feed);
  }
  PngDecoder(const PngDecoder &) = delete;
  PngDecoder &operator=(const PngDecoder &) = delete;
  ~PngDecoder() { png_destroy_read_struct(&png, &info, nullptr); }

  Picture decode() {
    size_t fileBytes = rest.size();
    // Colour profiles are not even unpacked, and text only up to a limit.
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_AS_DEFAULT,
                                reinterpret_cast<png_const_bytep>("eXIf\0tEXt\0zTXt\0iTXt"), 4);
    png_set_chunk_cache_max(png, kMostTexts);
    png_set_chunk_malloc_max(png, kLongestText);
    png_read_info(png, info);
    png_set_expand(png);
    png_set_swap(png);
    int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);

    uint32_t height = png_get_image_height(png, info);
    Picture picture(fileBytes, kBestDeflateRatio * CHAR_BIT,
                    png_get_bit_depth(png, info) == 16 ? Type::u16 : Type::u8, height,
                    png_get_image_width(png, info), png_get_channels(png, info));
    size_t rowBytes = png_get_rowbytes(png, info);
    for (int pass = 0; pass < passes; ++pass) {
      for (uint32_t y = 0; y < height; ++y) {
        allowance = 2 * rowBytes + kSpareBytes;
        png_read_row(png, reinterpret_cast<png_bytep>(&picture.samples.bytes[y * rowBytes]),
                     nullptr);
      }
    }
    allowance = SIZE_MAX;
    png_read_end(png, info);

    picture.orientation = findOrientation(findExif(), findText("XML:com.adobe.xmp"));
    return picture;
  }

private:
  static constexpr size_t kSpareBytes = 1 << 16, kMostTexts = 128, kLongestText = 1 << 20;

  std::string_view findText(std::string_view key) const {
    png_textp texts = nullptr;
    int count = png_get_text(png, info, &texts, nullptr);
    for (const png_text &text : std::span(texts, count))
      if (text.key == key && text.text)
        return text.text;
    return {};
  }

  std::string findExif() const {
    png_bytep exif = nullptr;
    if (png_uint_32 bytes = 0; png_get_eXIf_1(png, info, &bytes, &exif))
      return {reinterpret_cast<const char *>(exif), bytes};
    return binaryExif.empty() ? unpackRawProfile(findText("Raw profile type exif"))
                              : std::string(binaryExif);
  }

  [[noreturn]] static void reject(png_structp, const char *message) {
    fail(NNC_INVALID_ARGUMENT, "the PNG is damaged: ", message);
  }

  static void feed(png_structp png, png_bytep room, size_t bytes) {
    auto &self = *static_cast<PngDecoder *>(png_get_io_ptr(png));
    if (bytes > self.rest.size())
      reject(png, "it is cut short");
    if (bytes > self.allowance)
      reject(png, "it has more data than pixels");
    self.rest.remove_prefix(self.rest.copy(reinterpret_cast<char *>(room), bytes));
    self.allowance -= bytes;
    // libpng would allocate as much as a chunk claims.
    if ((png_get_io_state(png) & PNG_IO_CHUNK_HDR) && png_get_uint_32(room) > self.rest.size())
      reject(png, "it is cut short");
    if (png_get_io_state(png) & PNG_IO_CHUNK_HDR)
      self.noteChunk({reinterpret_cast<const char *>(room) + 4, 4}, png_get_uint_32(room));
  }

  /// Some programs put EXIF's own bytes in a text, which libpng cuts off at the first zero.
  void noteChunk(std::string_view type, size_t bytes) {
    constexpr std::string_view kKey("exif\0", 5);
    if (std::string_view data = rest.substr(0, bytes); type == "tEXt" && data.starts_with(kKey))
      binaryExif = data.substr(kKey.size());
  }

  std::string_view rest, binaryExif;
  /// What the row at hand may read. After the last, libpng would unpack any surplus to its end.
  size_t allowance = SIZE_MAX;
  png_structp png;
  png_infop info;
};

} // namespace

Picture decodePng(std::string_view file) { return PngDecoder(file).decode(); }

} // namespace nnc::runtime
