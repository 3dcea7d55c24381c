#include "tools/data/Folder.h"

#include "runtime/system/Paths.h"
#include "tools/data/Picture.h"
#include "tools/data/Tensor.h"
#include "tools/data/Text.h"
#include "tools/data/Warning.h"
#include "tools/data/Wav.h"

#include <algorithm>
#include <fstream>
#include <set>

namespace nnc::runtime {
namespace {

namespace fs = std::filesystem;
using Paths = Folder::Paths;

/// What file managers, archivers and notebooks leave behind.
bool isHidden(const fs::path &path) {
  std::string name = path.filename().string();
  return name.starts_with('.') || name == "__MACOSX" || name == "@eaDir";
}

std::optional<Medium> unreadMediumOf(const fs::path &file) {
  static const std::set<std::string> kPictures{".avif", ".heic", ".jxl", ".pbm", ".tif", ".tiff"},
      kSounds{".flac", ".m4a", ".mp3", ".ogg", ".opus"};
  if (kPictures.contains(extensionOf(file)))
    return Medium::Picture;
  return kSounds.contains(extensionOf(file)) ? std::optional(Medium::Sound) : std::nullopt;
}

/// Finds the files of one medium.
struct Walk {
  /// Adds the folder's own to `files`, and returns its sub-folders.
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
      else if (mediumOf(entry) == medium)
        files.push_back(entry);
      else if (unreadMediumOf(entry) == medium)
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

  Medium medium;
  /// Those that have no class, or that are in another format.
  Paths leftOut;
  std::set<fs::path> visited;
};

std::string describe(Medium medium) {
  return medium == Medium::Picture ? concat(kPictureFormats, " images") : "WAV files";
}

} // namespace

std::optional<Medium> mediumOf(const fs::path &file) {
  static const std::set<std::string> kPictures{".bmp", ".exr",  ".gif", ".hdr", ".jfif",
                                               ".jpe", ".jpeg", ".jpg", ".pgm", ".png",
                                               ".pnm", ".ppm",  ".webp"};
  std::string ending = extensionOf(file), start(kPictureMarkBytes, '\0');
  // Reading from a pipe would take its bytes away.
  if (std::error_code ignored; !kPictures.contains(ending) && fs::is_regular_file(file, ignored))
    start.resize(
        std::ifstream(file, std::ios::binary).read(start.data(), std::ssize(start)).gcount());
  if (kPictures.contains(ending) || startsAsPicture(start))
    return Medium::Picture;
  return ending == ".wav" || Wav::isStart(start) ? std::optional(Medium::Sound) : std::nullopt;
}

Folder::Folder(fs::path given, std::optional<Medium> medium, bool takesAll)
    : path(std::move(given)) {
  for (Medium each : {Medium::Picture, Medium::Sound}) {
    if (medium.value_or(each) != each)
      continue;
    Walk walk{.medium = each};
    Paths loose;
    for (const fs::path &folder : walk.list(path, loose)) {
      size_t before = files.size();
      walk.collect(folder, files);
      classes[folder.filename().string()] = files.size() - before;
    }
    Paths &place = classes.empty() || takesAll ? files : walk.leftOut;
    place.insert(place.end(), loose.begin(), loose.end());
    if (files.empty())
      continue;
    if (!walk.leftOut.empty())
      warnAboutData(concat("left out ", walk.leftOut.size(), " files that are not ", describe(each),
                           ", or in no class's folder, such as ", walk.leftOut.front().string()));
    return;
  }
  fail(NNC_INVALID_ARGUMENT, path.string(), " has no ", describe(medium.value_or(Medium::Picture)));
}

Array Folder::readLabels(const nnc_tensor_info &input, Numbering &numbering) const {
  ClassNames found;
  for (const auto &[name, count] : classes) {
    if (!isUtf8(name))
      fail(NNC_INVALID_ARGUMENT, path.string(), ": the name ", quote(name), " is not UTF-8");
    found.push_back(name);
  }
  if (found.empty())
    fail(NNC_INVALID_ARGUMENT, path.string(), " has no sub-folders, which would be its classes");
  std::optional<ClassIndex> index = numbering.choose(0, 1, /*hasWords=*/true, found);
  if (!index)
    fail(NNC_INVALID_ARGUMENT, "the training data has no class names to number the sub-folders of ",
         path.string(), " by; list the 'classes'");

  Array labels = Array::zeros(Type::i32, {std::ssize(files)});
  size_t next = 0;
  for (const auto &[name, count] : classes) {
    std::optional<size_t> number = index->find(name);
    if (!number && count != 0)
      fail(NNC_INVALID_ARGUMENT, path.string(), ": ", quote(name), " ", index->describeUnknown());
    if (count == 0 && index->isFromData)
      fail(NNC_INVALID_ARGUMENT, (path / name).string(),
           " has no pictures or sounds; remove it, or list the 'classes'");
    for (size_t i = 0; i < count; ++i)
      labels.set(next++, static_cast<double>(*number));
  }
  return conform(std::move(labels), input);
}

} // namespace nnc::runtime
