// Reads WAV files.
#pragma once

#include "tools/data/Array.h"
#include "tools/data/Files.h"

namespace nnc::runtime {

class Wav {
public:
  /// By the first 12 bytes of a file.
  static bool isStart(std::string_view start);

  /// Reads only the header.
  explicit Wav(InputFile file);

  /// From -1 to below 1, as [frames, channels]. `count` is cut at the end of the sound. `wanted`
  /// channels are the file's own, or 1 for their mean.
  Array read(uint64_t first, uint64_t count, int64_t wanted) const;

  uint64_t frames = 0;
  uint32_t channels = 0, rate = 0;

private:
  void readFormat(std::string_view chunk);

  InputFile file;
  uint64_t dataOffset = 0;
  uint32_t sampleBytes = 0;
  bool hasFloats = false;
};

} // namespace nnc::runtime
