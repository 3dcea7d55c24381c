// Reads files, and replaces them in one step.
#pragma once

#include "runtime/system/File.h"

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace nnc::runtime {

/// A file to read parts of, which its copies share. A pipe is first read to its end.
class InputFile {
public:
  explicit InputFile(const std::filesystem::path &path);
  static InputFile inMemory(std::string_view contents);

  uint64_t size() const { return byteCount; }
  /// Returns how many bytes were read, which is less than the room only at the file's end.
  size_t read(uint64_t offset, std::span<std::byte> room) const;
  std::string read(uint64_t offset, size_t most) const;
  std::string readAll() const;

private:
  InputFile() = default;

  /// Null if `contents` has the bytes.
  std::shared_ptr<const system::File> file;
  std::shared_ptr<std::string> contents = std::make_shared<std::string>();
  uint64_t byteCount = 0;
};

std::string readFile(const std::filesystem::path &path);

/// To end the message that refuses a file: "; it looks like ...", or nothing.
std::string guessFormat(std::string_view start);

/// Whatever fails, and whenever the process is killed, the path has the old file or the whole new
/// one. On return the new one is on the disk.
void writeFile(const std::filesystem::path &path, std::span<const std::string_view> pieces);
void writeFile(const std::filesystem::path &path, std::string_view contents);

/// Fails as writeFile would, so that a long run can fail at its start.
void checkWritable(const std::filesystem::path &path);

/// Whether it is a file that has something to lose.
bool holdsBytes(const std::filesystem::path &path);

/// Such as "weights.2.safetensors".
std::filesystem::path withNumber(const std::filesystem::path &path, uint32_t number);
/// In lower case, with its dot.
std::string extensionOf(const std::filesystem::path &path);

inline std::string_view asText(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char *>(bytes.data()), bytes.size()};
}

} // namespace nnc::runtime
