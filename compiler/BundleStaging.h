// A hidden folder in which a bundle is written whole, before any of it is renamed into place.
#pragma once

#include "dialects/Support.h"

#include <filesystem>

namespace nnc {

/// An advisory lock on a folder, which ends with this object or with the process.
class FolderLock {
public:
  enum Patience { Wait, Try };

  FolderLock(const std::filesystem::path &folder, Patience patience);
  FolderLock(const FolderLock &) = delete;
  FolderLock &operator=(const FolderLock &) = delete;
  ~FolderLock();

  /// Not if another process has it, or if the file system has no locks.
  bool isHeld() const { return held; }

private:
  int descriptor;
  bool held;
};

class Staging {
public:
  Staging() = default;
  Staging(const Staging &) = delete;
  Staging &operator=(const Staging &) = delete;
  /// Removes the folder, unless it has been renamed.
  ~Staging();

  std::error_code createIn(const std::filesystem::path &parent);
  /// The bytes are on the disk when this returns.
  std::error_code write(StringRef name, StringRef bytes) const;
  const std::filesystem::path &path() const { return folder; }

  static bool isOne(const std::filesystem::path &path);
  /// Removes those in `parent` whose process was killed.
  static void removeAbandoned(const std::filesystem::path &parent);

private:
  std::filesystem::path folder;
  std::optional<FolderLock> lock;
};

} // namespace nnc
