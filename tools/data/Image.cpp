#include "tools/data/Image.h"

#include "tools/data/Files.h"
#include "tools/data/Limits.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <stb_image_write.h>

namespace nnc::runtime {
namespace {

constexpr int64_t kMaxChannels = 4;

/// Brings a picture's samples to the range of a type.
class Scale {
public:
  Scale(const Picture &picture, Type type) : white(picture.white), asFloats(isFloat(type)) {
    if (picture.isHdr() && !asFloats)
      fail(NNC_INVALID_ARGUMENT, "it is an HDR image, which needs a float input");
  }

  double operator()(double sample) const {
    return asFloats ? sample / white : std::round(sample * UINT8_MAX / white);
  }

private:
  double white;
  bool asFloats;
};

/// The weights of the samples from `first` on, which make one resized sample.
struct Taps {
  int first;
  std::vector<double> weights;
};

/// A triangle that is as wide as the coarser of the two grids, so that every sample counts. The
/// result shows the middle `kept` of the `from` samples.
std::vector<Taps> findTaps(int from, double kept, int to) {
  double ratio = kept / to, reach = std::max(ratio, 1.0);
  std::vector<Taps> all(to);
  for (int i = 0; i < to; ++i) {
    double centre = (from - kept) / 2 + (i + 0.5) * ratio - 0.5;
    auto &[first, weights] = all[i];
    first = std::max(static_cast<int>(std::floor(centre - reach)) + 1, 0);
    for (int at = first; at < from && at < centre + reach; ++at)
      weights.push_back(1 - std::abs(at - centre) / reach);
    double total = std::reduce(weights.begin(), weights.end());
    for (double &weight : weights)
      weight /= total;
  }
  return all;
}

double filter(const Taps &taps, const double *samples, size_t stride) {
  double sum = 0;
  for (size_t i = 0; i < taps.weights.size(); ++i)
    sum += taps.weights[i] * samples[(taps.first + i) * stride];
  return sum;
}

} // namespace

Array toPixels(const Picture &picture, int64_t channels, Type type) {
  if (channels < 1 || channels > kMaxChannels)
    fail(NNC_INVALID_ARGUMENT, "a pixel has 1 to 4 channels, but a row has ", channels,
         " elements");
  Scale scale(picture, type);
  ImageSize size = picture.size();
  Array pixels = allocate(type, {size.pixels(), channels});
  std::vector<double> row(size.width * channels);
  size_t next = 0;
  for (int y = 0; y < size.height; ++y) {
    picture.readRow(y, static_cast<int>(channels), row);
    for (double sample : row)
      pixels.set(next++, scale(sample));
  }
  return pixels;
}

std::optional<Planes> Planes::of(const Shape &row) {
  size_t rank = row.size();
  if ((rank != 2 && (rank != 3 || row[0] > kMaxChannels)) || countElements(row) == 0 ||
      countElements(row) > INT32_MAX)
    return std::nullopt;
  return Planes{.channels = rank == 3 ? static_cast<int>(row[0]) : 1,
                .size = {static_cast<int>(row[rank - 1]), static_cast<int>(row[rank - 2])}};
}

Array toPlanes(const Picture &picture, Planes planes, Type type, std::optional<double> crop) {
  Scale scale(picture, type);
  ImageSize from = picture.size(), to = planes.size;
  size_t channels = planes.channels, stride = to.width * channels;
  double zoom =
      crop.value_or(1) * std::min(double(from.width) / to.width, double(from.height) / to.height);

  // First along the rows, into [from.height, channels, to.width].
  std::vector<double> row(from.width * channels), narrow;
  narrow.reserve(from.height * stride);
  std::vector<Taps> across = findTaps(from.width, crop ? zoom * to.width : from.width, to.width);
  for (int y = 0; y < from.height; ++y) {
    picture.readRow(y, planes.channels, row);
    for (size_t channel = 0; channel < channels; ++channel)
      for (const Taps &taps : across)
        narrow.push_back(filter(taps, &row[channel], channels));
  }

  Array result = Array::zeros(type, {planes.channels, to.height, to.width});
  std::vector<Taps> down = findTaps(from.height, crop ? zoom * to.height : from.height, to.height);
  size_t next = 0;
  for (size_t channel = 0; channel < channels; ++channel)
    for (const Taps &taps : down)
      for (int x = 0; x < to.width; ++x)
        result.set(next++, scale(filter(taps, &narrow[channel * to.width + x], stride)));
  return result;
}

Grid toGrid(const Array &images, Planes planes, int64_t across) {
  auto [channels, cell] = planes;
  int64_t count = images.shape.front();
  int64_t width = across * cell.width, height = (count + across - 1) / across * cell.height;
  Array pixels = Array::zeros(images.type, {width * height, channels});
  size_t next = 0;
  for (int64_t i = 0; i < count; ++i) {
    int64_t corner = i / across * cell.height * width + i % across * cell.width;
    for (int channel = 0; channel < channels; ++channel)
      for (int y = 0; y < cell.height; ++y)
        for (int x = 0; x < cell.width; ++x)
          pixels.set((corner + y * width + x) * channels + channel, images.get(next++));
  }
  return {.pixels = std::move(pixels), .size = {static_cast<int>(width), static_cast<int>(height)}};
}

Array pixelCentres(ImageSize size) {
  Array centres = allocate(Type::f32, {size.pixels(), 2});
  size_t next = 0;
  for (int y = 0; y < size.height; ++y) {
    for (int x = 0; x < size.width; ++x) {
      centres.set(next++, (x + 0.5) / size.width);
      centres.set(next++, (y + 0.5) / size.height);
    }
  }
  return centres;
}

std::string encodePng(const Array &pixels, ImageSize size, int channels) {
  double scale = isFloat(pixels.type) ? UINT8_MAX : 1;
  std::vector<uint8_t> samples(pixels.size());
  for (size_t i = 0; i < samples.size(); ++i) // fmax turns a NaN into 0.
    samples[i] = std::lround(std::fmin(std::fmax(pixels.get(i) * scale, 0), UINT8_MAX));

  std::string file;
  auto append = [](void *to, void *data, int bytes) {
    static_cast<std::string *>(to)->append(static_cast<const char *>(data), bytes);
  };
  if (!stbi_write_png_to_func(append, &file, size.width, size.height, channels, samples.data(), 0))
    throw std::bad_alloc();
  return file;
}

void writePicture(const std::filesystem::path &path, const Array &pixels, ImageSize size) {
  int64_t channels = static_cast<int64_t>(pixels.size()) / size.pixels();
  if (pixels.shape.empty() || pixels.shape.front() != size.pixels() || channels < 1 ||
      channels > kMaxChannels)
    fail(NNC_INVALID_ARGUMENT, "a picture of ", size.width, " x ", size.height, " needs ",
         size.pixels(), " rows of 1 to 4 channels, but the output has the shape ",
         toString(pixels.shape));
  auto *encode = extensionOf(path) == ".exr" ? encodeExr : encodePng;
  writeFile(path, encode(pixels, size, static_cast<int>(channels)));
}

} // namespace nnc::runtime
