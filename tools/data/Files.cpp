#include "tools/data/Files.h"

#include "tools/data/Limits.h"

#include <algorithm>
#include <cctype>
#include <fcntl.h>
#include <random>
#include <sys/stat.h>
#include <unistd.h>

namespace nnc::runtime {
namespace {

namespace fs = std::filesystem;

constexpr size_t kPipeChunkBytes = 1 << 16;
/// macOS refuses to read or write 2 GiB at once.
constexpr size_t kMostBytesAtOnce = 1 << 30;

[[noreturn]] void failTo(const char *action, const fs::path &path, int error = errno) {
  fail(NNC_INVALID_ARGUMENT, "cannot ", action, " ", path.string(), ": ",
       std::generic_category().message(error));
}

void checkWholeSize(uint64_t bytes) {
  if (bytes > kMaxWholeFileBytes)
    fail(NNC_INVALID_ARGUMENT, "it is larger than ", kMaxWholeFileBytes >> 30,
         " GiB, the limit for a table, a picture or a pipe; a .npy file can be larger");
}

class Descriptor {
public:
  explicit Descriptor(int number = -1) : number(number) {}
  Descriptor(const Descriptor &) = delete;
  Descriptor &operator=(const Descriptor &) = delete;
  ~Descriptor() {
    if (number >= 0)
      close(number);
  }

  bool write(std::span<const std::string_view> pieces) const {
    for (std::string_view rest : pieces) {
      while (!rest.empty()) {
        ssize_t written = ::write(number, rest.data(), std::min(rest.size(), kMostBytesAtOnce));
        if (written < 0 && errno != EINTR)
          return false;
        rest.remove_prefix(std::max<ssize_t>(written, 0));
      }
    }
    return true;
  }

  /// Some file systems cannot do this, which is no reason to save nothing.
  bool sync() const { return fsync(number) == 0 || errno == EINVAL || errno == ENOTSUP; }

  int number;
};

/// A new file beside `path`, which is removed unless it is committed.
class Draft {
public:
  explicit Draft(const fs::path &given) : path(followLinks(given)) {
    struct stat old = {};
    bool replaces = stat(path.c_str(), &old) == 0;
    if (replaces ? access(path.c_str(), W_OK) != 0 : errno != ENOENT)
      failTo("write", path);
    if (S_ISDIR(old.st_mode) || !path.has_filename())
      failTo("write", path, EISDIR);
    folder = path.has_parent_path() ? path.parent_path() : ".";
    name = folder / concat(".nnc-", getpid(), "-", std::random_device()(), ".tmp");
    create();
    if (replaces)
      fchmod(file.number, old.st_mode & ACCESSPERMS);
  }
  Draft(const Draft &) = delete;
  Draft &operator=(const Draft &) = delete;
  ~Draft() { unlink(name.c_str()); }

  void write(std::span<const std::string_view> pieces) {
    if (!file.write(pieces))
      failTo("write", path);
  }

  void commit() {
    if (!file.sync() || !takeName() || std::rename(name.c_str(), path.c_str()) != 0)
      failTo("write", path);
    // Until its folder is on the disk, a power cut may undo the renaming.
    Descriptor parent(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (parent.number >= 0 && !parent.sync())
      failTo("write", path);
  }

private:
  /// Where it can, the draft has no name until it is whole, so a killed process leaves nothing.
  void create() {
#ifdef O_TMPFILE
    if (access(kOpenFiles, X_OK) == 0)
      file.number = open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, DEFFILEMODE);
#endif
    named = file.number < 0;
    if (named)
      file.number = open(name.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, DEFFILEMODE);
    if (file.number < 0)
      failTo("write", path);
  }

  bool takeName() const {
    return named || linkat(AT_FDCWD, concat(kOpenFiles, file.number).c_str(), AT_FDCWD,
                           name.c_str(), AT_SYMLINK_FOLLOW) == 0;
  }

  static constexpr const char *kOpenFiles = "/proc/self/fd/";

  fs::path path, folder, name;
  Descriptor file;
  bool named = false;
};

} // namespace

InputFile::InputFile(const fs::path &path) {
  file.reset(std::fopen(path.c_str(), "rb"));
  struct stat status = {};
  if (!file || fstat(fileno(file.get()), &status) != 0)
    failTo("read", path);
  if (S_ISDIR(status.st_mode))
    failTo("read", path, EISDIR);
  if (S_ISCHR(status.st_mode) || S_ISBLK(status.st_mode))
    fail(NNC_INVALID_ARGUMENT, "cannot read ", path.string(), ": it is a device, not a file");
  byteCount = status.st_size;
  if (S_ISREG(status.st_mode))
    return;

  std::string chunk(kPipeChunkBytes, '\0');
  while (size_t bytes = std::fread(chunk.data(), 1, chunk.size(), file.get())) {
    within(path.string(), [&] { checkWholeSize(contents.size() + bytes); });
    contents.append(chunk, 0, bytes);
  }
  if (std::ferror(file.get()))
    failTo("read", path);
  byteCount = contents.size();
  file.reset();
}

InputFile InputFile::inMemory(std::string_view contents) {
  InputFile file;
  file.contents = contents;
  file.byteCount = contents.size();
  return file;
}

size_t InputFile::read(uint64_t offset, std::span<std::byte> room) const {
  if (offset >= size())
    return 0;
  size_t wanted = std::min<uint64_t>(room.size(), size() - offset);
  if (!file)
    return contents.copy(reinterpret_cast<char *>(room.data()), wanted, offset);
  for (size_t done = 0; done < wanted;) {
    ssize_t bytes = pread(fileno(file.get()), &room[done],
                          std::min(wanted - done, kMostBytesAtOnce), offset + done);
    if (bytes == 0)
      fail(NNC_INVALID_ARGUMENT, "it became shorter while it was read");
    if (bytes < 0 && errno != EINTR)
      failTo("read", "it");
    done += std::max<ssize_t>(bytes, 0);
  }
  return wanted;
}

std::string InputFile::read(uint64_t offset, size_t most) const {
  std::string text(std::min<uint64_t>(most, size()), '\0');
  text.resize(read(offset, std::as_writable_bytes(std::span(text))));
  return text;
}

std::string InputFile::readAll() const {
  checkWholeSize(size());
  return read(0, size());
}

std::string readFile(const fs::path &path) {
  InputFile file(path);
  return within(path.string(), [&] { return file.readAll(); });
}

std::string guessFormat(std::string_view start) {
  constexpr std::pair<std::string_view, const char *> kFormats[] = {
      {"PK\3\4", "a zip archive, such as a .npz, .xlsx or PyTorch file"},
      {"\x93NUMPY", "a .npy file"},
      {"\x1F\x8B", "a gzip file"},
      {"\x89PNG", "a PNG image"},
      {"\xFF\xD8\xFF", "a JPEG image"},
      {"GIF8", "a GIF image"},
      {"RIFF", "a WebP image or a sound"},
      {"\x89HDF", "an HDF5 file"},
      {"\xD0\xCF\x11\xE0", "an .xls workbook"},
      {"\x80\2", "a Python pickle"},
      {"\x80\4", "a Python pickle"},
      {"<!DOCTYPE", "a web page"},
      {"<!doctype", "a web page"},
      {"version https://git-lfs", "a Git LFS pointer; fetch the real file"}};
  if (start.empty())
    return "; it is empty";
  for (auto [magic, name] : kFormats)
    if (start.starts_with(magic))
      return concat("; it looks like ", name);
  return "";
}

void writeFile(const fs::path &path, std::span<const std::string_view> pieces) {
  if (isStream(path)) { // Renaming would replace it.
    Descriptor stream(open(path.c_str(), O_WRONLY | O_CLOEXEC));
    if (stream.number < 0 || !stream.write(pieces))
      failTo("write", path);
    return;
  }
  Draft draft(path);
  draft.write(pieces);
  draft.commit();
}

void writeFile(const fs::path &path, std::string_view contents) {
  writeFile(path, std::span(&contents, 1));
}

void checkWritable(const fs::path &path) {
  // A full disk still has room for an empty file.
  constexpr std::string_view kTrial[] = {"."};
  if (!isStream(path))
    Draft(path).write(kTrial);
  else if (access(path.c_str(), W_OK) != 0)
    failTo("write", path);
}

bool isStream(const fs::path &path) {
  std::error_code ignored;
  return fs::is_other(path, ignored);
}

fs::path followLinks(const fs::path &given) {
  constexpr int kMaxLinks = 40;
  fs::path path = given;
  for (int links = 0; links < kMaxLinks; ++links) {
    std::error_code notALink;
    fs::path target = fs::read_symlink(path, notALink);
    if (notALink)
      return path;
    path = path.parent_path() / target;
  }
  failTo("write", given, ELOOP);
}

bool holdsBytes(const fs::path &path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored) && !fs::is_empty(path, ignored);
}

fs::path withNumber(const fs::path &path, uint32_t number) {
  return path.parent_path() / concat(path.stem().string(), ".", number, path.extension().string());
}

std::string extensionOf(const fs::path &path) {
  std::string extension = path.extension().string();
  for (char &letter : extension)
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return extension;
}

} // namespace nnc::runtime
