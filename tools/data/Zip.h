// The zip archives that NumPy and PyTorch write.
#pragma once

#include "tools/data/Stream.h"

#include <map>

namespace nnc::runtime {

class Zip {
public:
  struct Entry {
    uint64_t flags, method, checksum, packedBytes, bytes, headerOffset;
  };

  /// `kind` says what was expected, as in "a .npz file".
  Zip(InputFile file, std::string_view kind);

  /// The stream refers to this archive.
  std::unique_ptr<Stream> open(const Entry &entry) const;
  uint64_t size() const { return file.size(); }

  std::map<std::string, Entry> entries;

private:
  /// Returns the offset of the next.
  uint64_t readEntry(uint64_t offset);

  InputFile file;
};

} // namespace nnc::runtime
