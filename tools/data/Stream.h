// Bytes that are read once and in order, whether they lie in a file or are unpacked on the way.
#pragma once

#include "tools/data/Files.h"

namespace nnc::runtime {

class Stream {
public:
  virtual ~Stream() = default;

  /// Returns how many bytes were read, which is less than the room only at the end.
  virtual size_t read(std::span<std::byte> room) = 0;
  /// Reads nothing, but fails if it can tell that this is not what is left, or that it is too much.
  virtual void expectRest(uint64_t bytes) const = 0;
  /// Some of what is left, if that lies in a file as it is, and otherwise null.
  virtual std::unique_ptr<Stream> part(uint64_t /*skipped*/, uint64_t /*bytes*/) const {
    return nullptr;
  }

  std::string readText(size_t most);
};

/// `bytes` bytes from `offset` on, which must lie in the file.
std::unique_ptr<Stream> streamPart(const InputFile &file, uint64_t offset, uint64_t bytes);
/// What such a part unpacks to, if it is bare deflate data.
std::unique_ptr<Stream> streamInflated(const InputFile &file, uint64_t offset, uint64_t bytes);
/// The whole file, unpacked if it is in gzip's format.
std::unique_ptr<Stream> streamUnpacked(const InputFile &file);

[[noreturn]] void failOnLength(uint64_t needed, uint64_t found);

} // namespace nnc::runtime
