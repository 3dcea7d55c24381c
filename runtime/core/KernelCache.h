// Compiled kernels on disk. The cache only saves time, so trouble with it is never an error.
#pragma once

#include "nnc/runtime.h"

#include <filesystem>
#include <optional>
#include <string>

namespace nnc::runtime {

class KernelCache {
public:
  /// The cache in the folder that `variable` names, or none if that is empty. If it is unset, a GPU
  /// gets `nnc/API` in the user's cache folder. Drivers for CPUs have caches of their own.
  static std::optional<KernelCache> fromEnvironment(const char *variable, const char *api,
                                                    nnc_device_kind kind);

  /// `key` holds all that the binary depends on. A damaged entry counts as absent.
  std::optional<std::string> find(const std::string &key) const;

  /// Other processes see the whole entry, or the one that it replaces. Past 512 MiB, the entries
  /// that have been unused for longest go.
  void store(const std::string &key, const std::string &binary) const;

private:
  explicit KernelCache(std::filesystem::path folder) : folder(std::move(folder)) {}

  std::filesystem::path folder;
};

} // namespace nnc::runtime
