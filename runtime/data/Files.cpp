#include "runtime/data/Files.h"

#include "runtime/core/Error.h"

#include <cctype>
#include <cstdio>
#include <memory>
#include <unistd.h>
#include <zlib.h>

namespace nnc::runtime {
namespace {

namespace fs = std::filesystem;
using File = std::unique_ptr<std::FILE, int (*)(std::FILE *)>;

constexpr unsigned kChunkBytes = 1 << 20;

[[noreturn]] void failTo(const char *action, const fs::path &path, int error = errno) {
  fail(NNC_INVALID_ARGUMENT, "cannot ", action, " ", path.string(), ": ",
       std::generic_category().message(error));
}

/// Calls `read` with room for a chunk until it gives no more bytes.
template <typename Read>
std::string readChunks(Read &&read) {
  std::string contents, chunk(kChunkBytes, '\0');
  while (size_t bytes = read(chunk.data()))
    contents.append(chunk, 0, bytes);
  return contents;
}

/// Pipes and devices are written in place, since renaming would replace them.
bool isStream(const fs::path &path) {
  std::error_code ignored;
  return fs::is_other(path, ignored);
}

/// A new file beside `path`, which is removed unless it is committed.
class Draft {
public:
  explicit Draft(const fs::path &given) : path(given) {
    std::error_code error;
    if (fs::is_directory(path, error))
      failTo("write", path, EISDIR);
    if (fs::path target = fs::canonical(path, error); !error)
      path = target;
    draft = concat(path.string(), ".", getpid(), ".tmp");
    file.reset(std::fopen(draft.c_str(), "wbx"));
    if (!file)
      failTo("write", path);
    if (fs::file_status old = fs::status(path, error); !error)
      fs::permissions(draft, old.permissions(), error);
  }
  Draft(const Draft &) = delete;
  Draft &operator=(const Draft &) = delete;
  ~Draft() { std::remove(draft.c_str()); }

  void commit(std::string_view contents) {
    if (std::fwrite(contents.data(), 1, contents.size(), file.get()) != contents.size() ||
        std::fflush(file.get()) != 0 || fsync(fileno(file.get())) != 0 ||
        std::rename(draft.c_str(), path.c_str()) != 0)
      failTo("write", path);
  }

private:
  fs::path path;
  fs::path draft;
  File file{nullptr, std::fclose};
};

} // namespace

std::string readFile(const fs::path &path) {
  File file(std::fopen(path.c_str(), "rb"), std::fclose);
  if (!file)
    failTo("read", path);
  return readChunks([&](char *chunk) {
    size_t bytes = std::fread(chunk, 1, kChunkBytes, file.get());
    if (std::ferror(file.get()))
      failTo("read", path);
    return bytes;
  });
}

std::string readMaybeCompressed(const fs::path &path) {
  std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), "rb"), gzclose);
  if (!file)
    failTo("read", path);
  return readChunks([&](char *chunk) {
    int bytes = gzread(file.get(), chunk, kChunkBytes);
    int status = Z_OK;
    const char *message = gzerror(file.get(), &status);
    if (status != Z_OK)
      fail(NNC_INVALID_ARGUMENT, "cannot read ", message); // It starts with the path.
    return static_cast<size_t>(bytes);
  });
}

void writeFile(const fs::path &path, std::string_view contents) {
  if (!isStream(path))
    return Draft(path).commit(contents);
  File file(std::fopen(path.c_str(), "wb"), std::fclose);
  if (!file || std::fwrite(contents.data(), 1, contents.size(), file.get()) != contents.size() ||
      std::fflush(file.get()) != 0)
    failTo("write", path);
}

void checkWritable(const fs::path &path) {
  if (!isStream(path))
    Draft trial(path);
}

std::string extensionOf(const fs::path &path) {
  std::string extension = path.extension().string();
  for (char &letter : extension)
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return extension;
}

} // namespace nnc::runtime
