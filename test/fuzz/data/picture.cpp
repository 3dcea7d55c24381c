// Pictures of all formats, with their orientation, and resizing.
#include "test/fuzz/data/Support.h"
#include "tools/data/Image.h"
#include "tools/data/Orientation.h"

using namespace nnc::fuzz;
using namespace nnc::runtime;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  std::string_view file = asText(data, size);
  // In a PNG, a checksum would hide most changes from this parser.
  findOrientation(file, file);
  accepts([&] {
    Picture picture = decodePicture(file);
    if (picture.size().pixels() > 4096)
      return;
    int channels = static_cast<int>(size % 4) + 1;
    checkArray(toPixels(picture, channels, Type::f32));
    checkArray(toPlanes(picture, {.channels = channels, .size = {5, 3}}, Type::u8,
                        size % 2 ? std::optional(0.875) : std::nullopt));
  });
  return 0;
}
