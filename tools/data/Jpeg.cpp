// libjpeg's errors leave it as exceptions, which unwind through its C as a longjmp would.
#include "tools/data/Orientation.h"
#include "tools/data/Picture.h"

#include <cstdio>
#include <jpeglib.h>
#include <memory>

// This needs jpeglib.h before it.
#include <jerror.h>

namespace nnc::runtime {
namespace {

[[noreturn]] void reject(j_common_ptr jpeg) {
  char message[JMSG_LENGTH_MAX];
  jpeg->err->format_message(jpeg, message);
  fail(NNC_INVALID_ARGUMENT, "the JPEG is damaged, or of a rare kind: ", message);
}

/// Where pixels are lost, libjpeg only warns, and makes some up.
void judgeWarning(j_common_ptr jpeg, int level) {
  int code = jpeg->err->msg_code;
  if (level < 0 && code != JWRN_EXTRANEOUS_DATA && code != JWRN_JFIF_MAJOR &&
      code != JWRN_ADOBE_XFORM && code != JWRN_NOT_SEQUENTIAL)
    reject(jpeg);
}

/// A scan takes a few bytes, but a pass over all pixels.
void limitScans(j_common_ptr jpeg) {
  constexpr int kMaxScans = 100;
  if (reinterpret_cast<j_decompress_ptr>(jpeg)->input_scan_number > kMaxScans)
    fail(NNC_INVALID_ARGUMENT, "the JPEG has more scans than the limit, ", kMaxScans);
}

std::string_view markerStartingWith(const jpeg_decompress_struct &jpeg, std::string_view start) {
  for (jpeg_saved_marker_ptr marker = jpeg.marker_list; marker; marker = marker->next)
    if (std::string_view data(reinterpret_cast<const char *>(marker->data), marker->data_length);
        data.starts_with(start))
      return data;
  return {};
}

/// Makes opaque RGBA of inks, which a JPEG stores inverted.
void convertCmyk(std::span<JSAMPLE> row) {
  for (size_t at = 0; at < row.size(); at += 4) {
    for (size_t i = 0; i < 3; ++i)
      row[at + i] = (row[at + i] * row[at + 3] + MAXJSAMPLE / 2) / MAXJSAMPLE;
    row[at + 3] = MAXJSAMPLE;
  }
}

} // namespace

Picture decodeJpeg(std::string_view file) {
  // A block of 8 x 8 takes at least a bit, unless the coding is arithmetic, which is rare.
  constexpr int64_t kMostPixelsPerByte = 2048;
  jpeg_error_mgr errors = {};
  jpeg_progress_mgr progress = {.progress_monitor = limitScans};
  jpeg_decompress_struct jpeg = {.err = jpeg_std_error(&errors)};
  errors.error_exit = reject;
  errors.emit_message = judgeWarning;
  jpeg_create_decompress(&jpeg);
  std::unique_ptr<jpeg_decompress_struct, void (*)(j_decompress_ptr)> owner(
      &jpeg, jpeg_destroy_decompress);
  jpeg.progress = &progress;

  jpeg_mem_src(&jpeg, reinterpret_cast<const unsigned char *>(file.data()), file.size());
  jpeg_save_markers(&jpeg, JPEG_APP0 + 1, UINT16_MAX);
  jpeg_read_header(&jpeg, TRUE);
  if (jpeg.out_color_space == JCS_UNKNOWN)
    fail(NNC_INVALID_ARGUMENT, "the JPEG is not grey, RGB or CMYK");
  jpeg_calc_output_dimensions(&jpeg);
  Picture picture(std::ssize(file), kMostPixelsPerByte, Type::u8, jpeg.output_height,
                  jpeg.output_width, jpeg.output_components);
  picture.orientation = findOrientation(markerStartingWith(jpeg, "Exif"),
                                        markerStartingWith(jpeg, "http://ns.adobe.com/xap/"));

  jpeg_start_decompress(&jpeg);
  size_t rowBytes = picture.samples.bytes.size() / jpeg.output_height;
  while (jpeg.output_scanline < jpeg.output_height) {
    auto *row =
        reinterpret_cast<JSAMPLE *>(&picture.samples.bytes[jpeg.output_scanline * rowBytes]);
    jpeg_read_scanlines(&jpeg, &row, 1);
    if (jpeg.out_color_space == JCS_CMYK)
      convertCmyk({row, rowBytes});
  }
  return picture;
}

} // namespace nnc::runtime
