#include "compiler/BundleStaging.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/RandomNumberGenerator.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

namespace nnc {
namespace {

namespace fs = std::filesystem;

constexpr StringLiteral kPrefix = ".nnc-staging-";

} // namespace

FolderLock::FolderLock(const fs::path &folder, Patience patience)
    : descriptor(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)),
      held(descriptor >= 0 && flock(descriptor, LOCK_EX | (patience == Try ? LOCK_NB : 0)) == 0) {}

FolderLock::~FolderLock() {
  if (descriptor >= 0)
    close(descriptor);
}

Staging::~Staging() {
  std::error_code ignored;
  if (!folder.empty())
    fs::remove_all(folder, ignored);
}

std::error_code Staging::createIn(const fs::path &parent) {
  // Until it is locked, another process may take the folder for an abandoned one.
  do {
    std::array<uint8_t, 8> random;
    if (std::error_code problem = llvm::getRandomBytes(random.data(), random.size()))
      return problem;
    folder = parent / (kPrefix + llvm::toHex(random)).str();
    if (mkdir(folder.c_str(), ACCESSPERMS) != 0)
      return llvm::errnoAsErrorCode();
    lock.emplace(folder, FolderLock::Wait);
  } while (!llvm::sys::fs::exists(folder.string()));
  return {};
}

std::error_code Staging::write(StringRef name, StringRef bytes) const {
  int descriptor = -1;
  if (auto problem = llvm::sys::fs::openFileForWrite((folder / name.str()).string(), descriptor))
    return problem;
  llvm::raw_fd_ostream file(descriptor, /*shouldClose=*/true, /*unbuffered=*/true);
  file << bytes;
  std::error_code unsynced = fdatasync(descriptor) ? llvm::errnoAsErrorCode() : std::error_code();
  file.close();
  std::error_code problem = file.has_error() ? file.error() : unsynced;
  file.clear_error();
  return problem;
}

bool Staging::isOne(const fs::path &path) {
  std::error_code ignored;
  return path.filename().string().starts_with(kPrefix) &&
         fs::is_directory(fs::symlink_status(path, ignored));
}

void Staging::removeAbandoned(const fs::path &parent) {
  std::error_code ignored;
  for (const fs::path &path : fs::directory_iterator(parent, ignored))
    if (isOne(path))
      if (FolderLock lock(path, FolderLock::Try); lock.isHeld())
        fs::remove_all(path, ignored);
}

} // namespace nnc
