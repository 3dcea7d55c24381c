#include "runtime/core/BundleFiles.h"

#include "runtime/core/Error.h"
#include "runtime/system/Paths.h"

#include <algorithm>
#include <fstream>

namespace nnc::runtime {

namespace fs = std::filesystem;

constexpr uintmax_t kMaxFileBytes = 256 << 20;

BundleFiles::BundleFiles(std::span<const nnc_bundle_file> files) {
  auto &byName = copies.emplace();
  for (const nnc_bundle_file &file : files) {
    if (!file.name || (!file.bytes && file.size != 0))
      fail(NNC_INVALID_ARGUMENT, "the ", file.name ? "bytes" : "name", " of file ", byName.size(),
           " is NULL");
    fs::path name = system::toPath(file.name).lexically_normal();
    auto bytes =
        std::make_shared<std::string>(reinterpret_cast<const char *>(file.bytes), file.size);
    if (!byName.try_emplace(name, std::move(bytes)).second)
      fail(NNC_INVALID_ARGUMENT, "two files are named '", file.name, "'");
  }
}

bool BundleFiles::exists(const fs::path &path) const {
  std::error_code ignored;
  return copies ? copies->contains(path) : fs::exists(path, ignored);
}

const char *BundleFiles::faultOf(const fs::path &path, bool isLimited) const {
  if (copies)
    return nullptr;
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored))
    return "is not an ordinary file";
  fs::path root = system::realPath(folder), target = system::realPath(path);
  if (root.empty() || std::ranges::mismatch(root, target).in1 != root.end())
    return "leads out of the bundle by a symbolic link";
  if (isLimited && fs::file_size(path, ignored) > kMaxFileBytes)
    return "is larger than the limit of 256 MiB";
  return nullptr;
}

std::string BundleFiles::read(const fs::path &path) const {
  if (const char *fault = exists(path) ? faultOf(path) : nullptr)
    fail(NNC_INVALID_BUNDLE, path.string(), " ", fault);
  return copies ? *copies->at(path) : readBundleFile(path);
}

std::shared_ptr<const std::string> BundleFiles::share(const fs::path &path, uint64_t bytes) const {
  std::error_code ignored;
  if ((copies ? copies->at(path)->size() : fs::file_size(path, ignored)) != bytes)
    return nullptr;
  if (copies)
    return copies->at(path);
  auto contents = std::make_shared<std::string>(bytes, '\0');
  if (!std::ifstream(path, std::ios::binary)
           .read(contents->data(), static_cast<std::streamsize>(bytes)))
    fail(NNC_INVALID_BUNDLE, "cannot read ", path.string(), ": ",
         std::generic_category().message(errno));
  return contents;
}

BundleFiles BundleFiles::copy(const std::set<fs::path> &paths) const {
  BundleFiles result(folder);
  auto &byPath = result.copies.emplace();
  for (const fs::path &path : paths)
    byPath[path] = std::make_shared<std::string>(read(path));
  return result;
}

std::string readBundleFile(const fs::path &path) {
  std::ifstream file(path, std::ios::binary);
  if (!file)
    fail(NNC_INVALID_BUNDLE, "cannot read ", path.string(), ": ",
         std::generic_category().message(errno));
  return concat(file.rdbuf());
}

} // namespace nnc::runtime
