// A WAV file is a list of chunks, each a name and a length, in which `fmt ` describes `data`.
#include "tools/data/Wav.h"

#include "tools/data/Limits.h"

#include <bit>

namespace nnc::runtime {
namespace {

constexpr size_t kStartBytes = 12, kChunkHeaderBytes = 8, kLongestFormat = 40, kMostChunks = 1000;

uint64_t littleEndian(std::string_view bytes, size_t at, size_t count) {
  if (at + count > bytes.size())
    fail(NNC_INVALID_ARGUMENT, "the WAV file's header is cut short");
  uint64_t value = 0;
  bytes.copy(reinterpret_cast<char *>(&value), count, at);
  return value;
}

} // namespace

bool Wav::isStart(std::string_view start) {
  return start.size() >= kStartBytes && start.starts_with("RIFF") && start.substr(8, 4) == "WAVE";
}

Wav::Wav(InputFile given) : file(std::move(given)) {
  if (std::string start = file.read(0, 32); !isStart(start))
    fail(NNC_INVALID_ARGUMENT, "not a WAV file", guessFormat(start));
  uint64_t at = kStartBytes;
  for (size_t chunk = 0; chunk < kMostChunks && at < file.size(); ++chunk) {
    std::string header = file.read(at, kChunkHeaderBytes);
    uint64_t bytes = littleEndian(header, 4, 4);
    at += kChunkHeaderBytes;
    if (header.starts_with("fmt "))
      readFormat(file.read(at, std::min<uint64_t>(bytes, kLongestFormat)));
    if (header.starts_with("data") && channels != 0) {
      // A program that writes to a pipe cannot go back, and leaves about the largest length here.
      constexpr uint64_t kLeastUnknown = 0x7ffff000;
      if (bytes > file.size() - at && bytes < kLeastUnknown)
        fail(NNC_INVALID_ARGUMENT, "the WAV file is cut short");
      dataOffset = at;
      frames = std::min(bytes, file.size() - at) / channels / sampleBytes;
      return;
    }
    at += bytes + bytes % 2;
  }
  fail(NNC_INVALID_ARGUMENT, "the WAV file has no samples");
}

void Wav::readFormat(std::string_view chunk) {
  constexpr uint64_t kIntegers = 1, kFloats = 3, kExtensible = 0xfffe;
  uint64_t coding = littleEndian(chunk, 0, 2);
  if (coding == kExtensible)
    coding = littleEndian(chunk, 24, 2);
  channels = littleEndian(chunk, 2, 2);
  rate = littleEndian(chunk, 4, 4);
  sampleBytes = (littleEndian(chunk, 14, 2) + 7) / 8;
  hasFloats = coding == kFloats;
  if (hasFloats ? sampleBytes != 4 && sampleBytes != 8
                : coding != kIntegers || sampleBytes == 0 || sampleBytes > 4)
    fail(NNC_INVALID_ARGUMENT, "the WAV file is compressed; save it as PCM or as floats");
  if (channels == 0 || littleEndian(chunk, 12, 2) != uint64_t{channels} * sampleBytes)
    fail(NNC_INVALID_ARGUMENT, "the WAV file's header is damaged");
}

Array Wav::read(uint64_t first, uint64_t count, int64_t wanted) const {
  if (wanted != 1 && wanted != channels)
    fail(NNC_INVALID_ARGUMENT, "the sound has ", channels, channels == 1 ? " channel" : " channels",
         ", but the input has ", wanted);
  count = std::min(count, frames - std::min(first, frames));
  uint64_t frameBytes = uint64_t{channels} * sampleBytes;
  std::string bytes = file.read(dataOffset + first * frameBytes, count * frameBytes);
  auto sample = [&](size_t i) -> double {
    uint64_t bits = littleEndian(bytes, i * sampleBytes, sampleBytes);
    if (hasFloats)
      return sampleBytes == 4 ? std::bit_cast<float>(uint32_t(bits)) : std::bit_cast<double>(bits);
    // Only samples of one byte have no sign.
    return int32_t((sampleBytes == 1 ? bits ^ 0x80 : bits) << (32 - 8 * sampleBytes)) / 0x1p31;
  };
  Array samples = allocate(Type::f32, {static_cast<int64_t>(count), wanted});
  for (size_t i = 0, mixed = channels / wanted; i < samples.size(); ++i) {
    double total = 0;
    for (size_t channel = 0; channel < mixed; ++channel)
      total += sample(i * mixed + channel);
    samples.set(i, total / static_cast<double>(mixed));
  }
  return samples;
}

} // namespace nnc::runtime
