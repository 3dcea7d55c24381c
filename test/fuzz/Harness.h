// What the harnesses share. A refusal is a good outcome, so each catches its parser's own error.
// Any other exception is a finding, and so is a crash, a leak, a hang or a great use of memory.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string_view>

namespace nnc::fuzz {

inline std::string_view asText(const uint8_t *data, size_t size) {
  return {reinterpret_cast<const char *>(data), size};
}

/// A folder of this process's own, which is gone when it ends.
inline const std::filesystem::path &scratchFolder() {
  static const struct Folder {
    Folder() {
      std::string pattern = std::filesystem::temp_directory_path() / "nnc-fuzz-XXXXXX";
      if (!mkdtemp(pattern.data()))
        std::abort();
      path = pattern;
    }
    ~Folder() {
      std::error_code ignored;
      std::filesystem::remove_all(path, ignored);
    }
    std::filesystem::path path;
  } folder;
  return folder.path;
}

/// For parsers that read files. Returns the file's path.
inline std::filesystem::path writeScratch(const char *name, std::string_view bytes) {
  std::filesystem::path path = scratchFolder() / name;
  // Some file systems write a file out at once if it was emptied and filled again.
  std::filesystem::remove(path);
  std::ofstream(path, std::ios::binary) << bytes;
  return path;
}

} // namespace nnc::fuzz
