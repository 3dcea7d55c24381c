#include "runtime/data/Image.h"

#include "runtime/data/Files.h"

#include <cmath>
#include <memory>
#include <stb_image.h>
#include <stb_image_write.h>

namespace nnc::runtime {
namespace {

constexpr int64_t kMaxChannels = 4;

/// The bytes of a PNG, JPEG or HDR file.
class Encoded {
public:
  explicit Encoded(const std::filesystem::path &path) : path(path), file(readFile(path)) {
    if (!file.starts_with("\x89PNG") && !file.starts_with("\xFF\xD8") && !isHdr())
      fail(NNC_INVALID_ARGUMENT, path.string(), " is not a PNG, JPEG or HDR image");
    if (file.size() > INT32_MAX ||
        !stbi_info_from_memory(data(), bytes(), &size.width, &size.height, nullptr) ||
        size.width <= 0 || size.height <= 0)
      reject();
  }

  bool isHdr() const { return file.starts_with("#?"); }

  /// `load` is the stb function that gives samples of the wanted depth.
  template <typename Sample>
  Array decode(Sample *(*load)(const stbi_uc *, int, int *, int *, int *, int), int channels,
               Type type, double white) {
    std::unique_ptr<Sample[], void (*)(void *)> samples(
        load(data(), bytes(), &size.width, &size.height, nullptr, channels), stbi_image_free);
    if (!samples)
      reject();
    Array pixels = Array::zeros(type, {size.pixels(), channels});
    for (size_t i = 0, count = pixels.size(); i < count; ++i)
      pixels.set(i, samples[i] / white);
    return pixels;
  }

  ImageSize size;

private:
  const stbi_uc *data() const { return reinterpret_cast<const stbi_uc *>(file.data()); }
  int bytes() const { return static_cast<int>(file.size()); }

  [[noreturn]] void reject() const {
    fail(NNC_INVALID_ARGUMENT, path.string(), " is damaged, too large, or of a rare kind of image");
  }

  std::filesystem::path path;
  std::string file;
};

} // namespace

ImageSize readImageSize(const std::filesystem::path &path) { return Encoded(path).size; }

Array readPixels(const std::filesystem::path &path, int64_t channels, bool asFloats) {
  if (channels < 1 || channels > kMaxChannels)
    fail(NNC_INVALID_ARGUMENT, "a pixel has 1 to 4 channels, but a row has ", channels,
         " elements");
  int count = static_cast<int>(channels);
  Encoded image(path);
  if (image.isHdr() && !asFloats)
    fail(NNC_INVALID_ARGUMENT, path.string(), " is an HDR image, which needs a float input");
  if (image.isHdr())
    return image.decode(stbi_loadf_from_memory, count, Type::f32, 1);
  if (asFloats)
    return image.decode(stbi_load_16_from_memory, count, Type::f32, UINT16_MAX);
  return image.decode(stbi_load_from_memory, count, Type::u8, 1);
}

Array pixelCentres(ImageSize size) {
  Array centres = Array::zeros(Type::f32, {size.pixels(), 2});
  size_t next = 0;
  for (int y = 0; y < size.height; ++y) {
    for (int x = 0; x < size.width; ++x) {
      centres.set(next++, (x + 0.5) / size.width);
      centres.set(next++, (y + 0.5) / size.height);
    }
  }
  return centres;
}

void writePng(const std::filesystem::path &path, const Array &pixels, ImageSize size) {
  int64_t channels = static_cast<int64_t>(pixels.size()) / size.pixels();
  if (pixels.shape.empty() || pixels.shape.front() != size.pixels() || channels < 1 ||
      channels > kMaxChannels)
    fail(NNC_INVALID_ARGUMENT, "a PNG of ", size.width, " x ", size.height, " needs ",
         size.pixels(), " rows of 1 to 4 channels, but the output has the shape ",
         toString(pixels.shape));

  double scale = isFloat(pixels.type) ? UINT8_MAX : 1;
  std::vector<uint8_t> samples(pixels.size());
  for (size_t i = 0; i < samples.size(); ++i) // fmax turns a NaN into 0.
    samples[i] = std::lround(std::fmin(std::fmax(pixels.get(i) * scale, 0), UINT8_MAX));

  std::string file;
  auto append = [](void *to, void *data, int bytes) {
    static_cast<std::string *>(to)->append(static_cast<const char *>(data), bytes);
  };
  if (!stbi_write_png_to_func(append, &file, size.width, size.height, static_cast<int>(channels),
                              samples.data(), 0))
    throw std::bad_alloc();
  writeFile(path, file);
}

} // namespace nnc::runtime
