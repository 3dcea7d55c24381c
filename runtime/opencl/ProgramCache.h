// Built programs on disk. The cache only saves time, so trouble with it is never an error.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace nnc::runtime::opencl {

class ProgramCache {
public:
  /// The cache in $NNC_OPENCL_CACHE, or none if that is empty. If it is unset, `byDefault` chooses
  /// between the user's cache folder and none.
  static std::optional<ProgramCache> fromEnvironment(bool byDefault);

  /// `key` holds all that the binary depends on. A damaged entry counts as absent.
  std::optional<std::string> find(const std::string &key) const;

  /// Other processes see the whole entry, or the one that it replaces.
  void store(const std::string &key, const std::string &binary) const;

private:
  explicit ProgramCache(std::filesystem::path folder) : folder(std::move(folder)) {}

  std::filesystem::path folder;
};

} // namespace nnc::runtime::opencl
