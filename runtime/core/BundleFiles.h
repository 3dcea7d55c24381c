// The files of a bundle, in a folder or in memory.
#pragma once

#include "nnc/runtime.h"

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>

namespace nnc::runtime {

class BundleFiles {
public:
  BundleFiles(std::filesystem::path folder = {}) : folder(std::move(folder)) {}
  /// Keeps copies.
  explicit BundleFiles(std::span<const nnc_bundle_file> files);

  /// What to call the bundle in a message.
  std::string name() const { return copies ? "the list of files" : folder.string(); }
  /// How messages, and the functions below, refer to the file with this name in the bundle.
  std::filesystem::path path(const std::filesystem::path &file) const { return folder / file; }

  bool exists(const std::filesystem::path &path) const;
  /// Why a file that exists may not be read, as it would follow "which"; or null.
  const char *faultOf(const std::filesystem::path &path, bool isLimited = true) const;
  std::string read(const std::filesystem::path &path) const;
  /// For a file of any size, which is then not copied. Null unless it has exactly so many bytes.
  std::shared_ptr<const std::string> share(const std::filesystem::path &path, uint64_t bytes) const;
  /// These files alone, in memory.
  BundleFiles copy(const std::set<std::filesystem::path> &paths) const;

private:
  std::filesystem::path folder;
  std::optional<std::map<std::filesystem::path, std::shared_ptr<const std::string>>> copies;
};

std::string readBundleFile(const std::filesystem::path &path);

} // namespace nnc::runtime
