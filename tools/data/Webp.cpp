// WebP files, by libwebp. Its decoder of animations also takes stills.
#include "tools/data/Orientation.h"
#include "tools/data/Picture.h"

#include <cstring>
#include <memory>
#include <webp/demux.h>

namespace nnc::runtime {
namespace {

std::string_view chunkOf(const WebPDemuxer *chunks, const char *name) {
  WebPChunkIterator found;
  if (!WebPDemuxGetChunk(chunks, name, 1, &found))
    return {};
  std::string_view bytes(reinterpret_cast<const char *>(found.chunk.bytes), found.chunk.size);
  WebPDemuxReleaseChunkIterator(&found);
  return bytes;
}

void require(bool isSound) {
  if (!isSound)
    fail(NNC_INVALID_ARGUMENT, "the WebP image is damaged");
}

} // namespace

Picture decodeWebp(std::string_view file) {
  // A picture of one colour takes no bits for its pixels.
  constexpr int64_t kMostPixelsPerByte = INT32_MAX / 2, kChannels = 4;
  WebPData data{.bytes = reinterpret_cast<const uint8_t *>(file.data()), .size = file.size()};
  std::unique_ptr<WebPDemuxer, void (*)(WebPDemuxer *)> chunks(WebPDemux(&data), WebPDemuxDelete);
  require(chunks != nullptr);
  Picture picture(std::ssize(file), kMostPixelsPerByte, Type::u8,
                  WebPDemuxGetI(chunks.get(), WEBP_FF_CANVAS_HEIGHT),
                  WebPDemuxGetI(chunks.get(), WEBP_FF_CANVAS_WIDTH), kChannels);
  picture.orientation =
      findOrientation(chunkOf(chunks.get(), "EXIF"), chunkOf(chunks.get(), "XMP "));

  std::unique_ptr<WebPAnimDecoder, void (*)(WebPAnimDecoder *)> frames(
      WebPAnimDecoderNew(&data, nullptr), WebPAnimDecoderDelete);
  uint8_t *first = nullptr;
  int milliseconds = 0;
  require(frames && WebPAnimDecoderGetNext(frames.get(), &first, &milliseconds));
  std::memcpy(picture.samples.bytes.data(), first, picture.samples.bytes.size());
  return picture;
}

} // namespace nnc::runtime
