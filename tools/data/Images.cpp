#include "tools/data/Images.h"

#include "tools/data/Image.h"
#include "tools/data/Warning.h"

#include <algorithm>
#include <atomic>

namespace nnc::runtime {
namespace {

namespace fs = std::filesystem;

/// By more than rounding the sides to whole pixels explains.
bool differInShape(ImageSize a, ImageSize b) {
  int64_t difference = int64_t{a.width} * b.height - int64_t{a.height} * b.width;
  return std::abs(difference) >= std::max({a.width, a.height, b.width, b.height});
}

struct ImageReader {
  /// Along a run-time size pictures keep their own, so they must agree.
  ImageSize sizeFor(ImageSize own) const {
    return {keepsWidth ? own.width : planes.size.width,
            keepsHeight ? own.height : planes.size.height};
  }

  Array read(const fs::path &path, Type type) {
    std::string file = readFile(path);
    return within(path.string(), [&] {
      Picture picture = decodePicture(file);
      ImageSize own = picture.size();
      if (sizeFor(own) != planes.size)
        fail(NNC_INVALID_ARGUMENT, "it is ", own.width, " x ", own.height, ", unlike ",
             files.front().string(), "; run one size at a time, or resize all to one with --size");
      if (!fit && differInShape(own, planes.size) && !hasWarned.exchange(true))
        warnAboutData(concat("pictures are stretched to ", planes.size.width, " x ",
                             planes.size.height, ", such as ", path.string(), ", which is ",
                             own.width, " x ", own.height, "; say 'fit: crop' or 'fit: stretch'"));
      return toPlanes(picture, planes, type, fit ? fit->crop : std::nullopt);
    });
  }

  std::vector<fs::path> files;
  Planes planes{};
  std::optional<Source::Fit> fit;
  bool keepsWidth = false, keepsHeight = false;
  std::atomic<bool> hasWarned = false;
};

} // namespace

Rows readImages(std::vector<fs::path> files, const Source &source, const nnc_tensor_info &input) {
  Shape shape = shapeOf(input);
  shape.erase(shape.begin(), shape.begin() + hasRows(input));
  std::optional<Planes> planes = Planes::of(shape);
  if (!planes)
    fail(NNC_INVALID_ARGUMENT, "images need the shape [batch, channels, height, width] with 1 to 4",
         " channels, or [batch, height, width], but the input has ", describeShape(input));
  auto images = std::make_shared<ImageReader>();
  images->files = std::move(files);
  images->planes = *planes;
  images->fit = source.fit;
  images->keepsWidth = isOpen(input, input.rank - 1);
  images->keepsHeight = isOpen(input, input.rank - 2);
  const fs::path &first = images->files.front();
  if (images->keepsHeight || images->keepsWidth) {
    std::string file = readFile(first);
    images->planes.size =
        images->sizeFor(within(first.string(), [&] { return decodePicture(file).size(); }));
    shape.end()[-2] = images->planes.size.height;
    shape.back() = images->planes.size.width;
  }
  if (hasRows(input) || images->files.size() != 1 || !input.axes)
    shape.insert(shape.begin(), std::ssize(images->files));
  shape = conformShape(shape, input);

  Type type = toType(input.type);
  if (!hasRows(input))
    return Array{.type = type, .shape = shape, .bytes = images->read(first, type).bytes};
  auto reader = [images](size_t from, Array &part) {
    for (int64_t row = 0; row < part.shape.front(); ++row)
      std::ranges::copy(images->read(images->files[from + row], part.type).bytes,
                        part.rows(row, 1).begin());
  };
  return {type, shape, reader, source.mostBytes};
}

} // namespace nnc::runtime
