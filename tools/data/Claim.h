// Keeps two processes from writing one file.
#pragma once

#include <filesystem>
#include <optional>
#include <utility>

namespace nnc::runtime {

/// The sole right to a path, whose file need not exist and may be replaced. It is a lock in the
/// kernel, so it ends with the process however that does, and leaves nothing in the folder.
class Claim {
public:
  /// Nothing if the path is claimed already. Where there are no locks, every claim succeeds.
  static std::optional<Claim> attempt(const std::filesystem::path &path);

  Claim(Claim &&other) noexcept : folder(std::exchange(other.folder, -1)) {}
  ~Claim();

private:
  explicit Claim(int folder) : folder(folder) {}

  int folder;
};

} // namespace nnc::runtime
