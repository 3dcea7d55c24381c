#include "runtime/core/BundleFiles.h"

#include "runtime/core/Error.h"

#include <fstream>

namespace nnc::runtime {

namespace fs = std::filesystem;

BundleFiles::BundleFiles(std::span<const nnc_bundle_file> files) {
  auto &byName = copies.emplace();
  for (const nnc_bundle_file &file : files) {
    if (!file.name || (!file.bytes && file.size != 0))
      fail(NNC_INVALID_ARGUMENT, "the ", file.name ? "bytes" : "name", " of file ", byName.size(),
           " is NULL");
    fs::path name = fs::path(file.name).lexically_normal();
    if (!byName.try_emplace(name, file.bytes, file.bytes + file.size).second)
      fail(NNC_INVALID_ARGUMENT, "two files are named '", file.name, "'");
  }
}

bool BundleFiles::exists(const fs::path &path) const {
  std::error_code ignored;
  return copies ? copies->contains(path) : fs::exists(path, ignored);
}

bool BundleFiles::isFile(const fs::path &path) const {
  std::error_code ignored;
  return copies ? copies->contains(path) : fs::is_regular_file(path, ignored);
}

std::string BundleFiles::read(const fs::path &path) const {
  return copies ? copies->at(path) : readBundleFile(path);
}

std::string readBundleFile(const fs::path &path) {
  std::ifstream file(path, std::ios::binary);
  if (!file)
    fail(NNC_INVALID_BUNDLE, "cannot read ", path.string(), ": ",
         std::generic_category().message(errno));
  return {std::istreambuf_iterator<char>(file), {}};
}

} // namespace nnc::runtime
