// For back ends whose buffers are the process's own memory, with pointers for handles.
#pragma once

#include "runtime/core/Backend.h"

#include <cstring>

namespace nnc::runtime {

inline std::byte *addressOf(const nnc_buffer &place) {
  return handleOf<std::byte *>(place) + place.offset;
}

class HostBuffer : public Buffer {
public:
  void write(uint64_t offset, std::span<const std::byte> data) final {
    std::memcpy(addressOf(place) + offset, data.data(), data.size());
  }
  void read(uint64_t offset, std::span<std::byte> data) final {
    std::memcpy(data.data(), addressOf(place) + offset, data.size());
  }
  void fill(uint8_t byte) final { std::memset(addressOf(place), byte, place.size); }
};

class HostCopies final : public Recording {
public:
  explicit HostCopies(std::span<const Copy> copies) : copies(copies.begin(), copies.end()) {}

  void submit() override {
    for (const Copy &copy : copies)
      std::memmove(addressOf(copy.to), addressOf(copy.from), copy.to.size);
  }

private:
  std::vector<Copy> copies;
};

} // namespace nnc::runtime
