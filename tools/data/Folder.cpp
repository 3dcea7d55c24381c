#include "tools/data/Folder.h"

#include "runtime/system/Paths.h"
#include "tools/data/Image.h"
#include "tools/data/Limits.h"
#include "tools/data/Tensor.h"
#include "tools/data/Text.h"
#include "tools/data/Warning.h"

#include <algorithm>
#include <atomic>
#include <future>
#include <set>
#include <thread>

namespace nnc::runtime {
namespace {

namespace fs = std::filesystem;
using Paths = std::vector<fs::path>;

/// What file managers, archivers and notebooks leave behind.
bool isHidden(const fs::path &path) {
  std::string name = path.filename().string();
  return name.starts_with('.') || name == "__MACOSX" || name == "@eaDir";
}

bool hasOtherImageEnding(const fs::path &file) {
  static const std::set<std::string> kEndings{".avif", ".bmp", ".gif",  ".heic", ".pgm",
                                              ".ppm",  ".tif", ".tiff", ".webp"};
  return kEndings.contains(extensionOf(file));
}

class Listing {
public:
  explicit Listing(const fs::path &folder) {
    Paths loose;
    for (const fs::path &folderOfClass : list(folder, loose))
      collect(folderOfClass, classes[folderOfClass.filename().string()]);
    if (classes.empty())
      pictures = loose;
    else
      leftOut.insert(leftOut.end(), loose.begin(), loose.end());
    for (const auto &[name, files] : classes)
      pictures.insert(pictures.end(), files.begin(), files.end());
    if (pictures.empty())
      fail(NNC_INVALID_ARGUMENT, folder.string(), " has no PNG, JPEG, HDR or OpenEXR images");
  }

  std::map<std::string, Paths> classes;
  Paths pictures;
  /// Pictures that have no class, or that are in another format.
  Paths leftOut;

private:
  /// Adds the folder's own pictures to `files`, and returns its sub-folders.
  Paths list(const fs::path &folder, Paths &files) {
    std::error_code error;
    Paths entries, folders;
    for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
         entry.increment(error))
      if (!isHidden(entry->path()))
        entries.push_back(entry->path());
    if (error)
      fail(NNC_INVALID_ARGUMENT, "cannot read ", folder.string(), ": ", error.message());
    std::ranges::sort(entries);
    for (const fs::path &entry : entries) {
      if (fs::is_directory(entry, error))
        folders.push_back(entry);
      else if (hasImageEnding(entry))
        files.push_back(entry);
      else if (hasOtherImageEnding(entry))
        leftOut.push_back(entry);
    }
    return folders;
  }

  void collect(const fs::path &folder, Paths &files) {
    if (!visited.insert(system::realPath(folder)).second)
      fail(NNC_INVALID_ARGUMENT, folder.string(), " is a link to a folder that is already read");
    for (const fs::path &inner : list(folder, files))
      collect(inner, files);
  }

  std::set<fs::path> visited;
};

/// Calls `action` with each index, on several threads. Of several failures, it throws the first.
void inParallel(size_t count, const std::function<void(size_t)> &action) {
  constexpr unsigned kMostThreads = 8;
  std::atomic<size_t> next = 0;
  std::mutex mutex;
  std::map<size_t, std::exception_ptr> failures;
  auto work = [&] {
    for (size_t i = next++; i < count; i = next++) {
      try {
        action(i);
      } catch (...) {
        next = count;
        std::scoped_lock lock(mutex);
        failures[i] = std::current_exception();
      }
    }
  };
  std::vector<std::future<void>> helpers;
  while (helpers.size() + 1 < std::min(std::thread::hardware_concurrency(), kMostThreads))
    helpers.push_back(std::async(std::launch::async, work));
  work();
  helpers.clear();
  if (!failures.empty())
    std::rethrow_exception(failures.begin()->second);
}

} // namespace

bool hasImageEnding(const fs::path &file) {
  static const std::set<std::string> kEndings{".exr",  ".hdr", ".jfif", ".jpe",
                                              ".jpeg", ".jpg", ".png"};
  return kEndings.contains(extensionOf(file));
}

Array readImages(std::span<const fs::path> files, const nnc_tensor_info &input) {
  Shape row = shapeOf(input);
  row.erase(row.begin(), row.begin() + hasRows(input));
  std::optional<Planes> planes = Planes::of(row);
  if (!planes)
    fail(NNC_INVALID_ARGUMENT, "images need the shape [batch, channels, height, width] with 1 to 4",
         " channels, or [batch, height, width], but the input has ", describeShape(input));
  // Along a run-time size, pictures keep their own, so they must agree.
  bool keepsHeight = isOpen(input, input.rank - 2), keepsWidth = isOpen(input, input.rank - 1);
  auto sizeFor = [&](ImageSize own) {
    return ImageSize{keepsWidth ? own.width : planes->size.width,
                     keepsHeight ? own.height : planes->size.height};
  };
  if (keepsHeight || keepsWidth) {
    std::string file = readFile(files.front());
    planes->size =
        sizeFor(within(files.front().string(), [&] { return decodePicture(file).size(); }));
    row.end()[-2] = planes->size.height;
    row.back() = planes->size.width;
  }
  auto decode = [&](const std::string &file, Type type) {
    Picture picture = decodePicture(file);
    if (ImageSize size = sizeFor(picture.size()); size != planes->size)
      fail(NNC_INVALID_ARGUMENT, "it is ", picture.size().width, " x ", picture.size().height,
           ", unlike ", files.front().string(),
           "; run one size at a time, or stretch all to one with --size");
    return toPlanes(picture, *planes, type);
  };
  if (hasRows(input) || files.size() != 1 || !input.axes)
    row.insert(row.begin(), std::ssize(files));
  Array images = allocate(toType(input.type), conformShape(row, input));
  inParallel(files.size(), [&](size_t i) {
    std::string file = readFile(files[i]);
    Array image = within(files[i].string(), [&] { return decode(file, images.type); });
    std::ranges::copy(image.bytes, &images.bytes[i * image.bytes.size()]);
  });
  return images;
}

Array readFolderImages(const fs::path &folder, const nnc_tensor_info &input) {
  Listing listing(folder);
  if (!listing.leftOut.empty())
    warnAboutData(concat(
        "left out ", listing.leftOut.size(),
        " pictures that are not PNG, JPEG, HDR or OpenEXR, or in no class's folder, such as ",
        listing.leftOut.front().string()));
  return readImages(listing.pictures, input);
}

Array readFolderLabels(const fs::path &folder, const nnc_tensor_info &input, Numbering &numbering) {
  Listing listing(folder);
  ClassNames found;
  for (const auto &[name, files] : listing.classes) {
    if (!isUtf8(name))
      fail(NNC_INVALID_ARGUMENT, folder.string(), ": the name ", quote(name), " is not UTF-8");
    found.push_back(name);
  }
  if (found.empty())
    fail(NNC_INVALID_ARGUMENT, folder.string(), " has no sub-folders, which would be its classes");
  std::optional<ClassIndex> classes = numbering.choose(0, 1, /*hasWords=*/true, found);
  if (!classes)
    fail(NNC_INVALID_ARGUMENT, "the training data has no class names to number the sub-folders of ",
         folder.string(), " by; list the 'classes'");

  Array labels = Array::zeros(Type::i32, {std::ssize(listing.pictures)});
  size_t next = 0;
  for (const auto &[name, files] : listing.classes) {
    std::optional<size_t> number = classes->find(name);
    if (!number && !files.empty())
      fail(NNC_INVALID_ARGUMENT, folder.string(), ": ", quote(name), " ",
           classes->describeUnknown());
    if (files.empty() && classes->isFromData)
      fail(NNC_INVALID_ARGUMENT, (folder / name).string(),
           " has no pictures; remove it, or list the 'classes'");
    for (size_t i = 0; i < files.size(); ++i)
      labels.set(next++, static_cast<double>(*number));
  }
  return conform(std::move(labels), input);
}

} // namespace nnc::runtime
