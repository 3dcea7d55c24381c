#include "tools/data/Stream.h"

#include "tools/data/Limits.h"

#include <algorithm>
#include <zlib.h>

namespace nnc::runtime {
namespace {

constexpr std::string_view kGzipMagic = "\x1F\x8B";

class Part final : public Stream {
public:
  Part(InputFile file, uint64_t offset, uint64_t bytes)
      : file(std::move(file)), offset(offset), left(bytes) {}

  size_t read(std::span<std::byte> room) override {
    size_t bytes = file.read(offset, room.first(std::min<uint64_t>(room.size(), left)));
    offset += bytes;
    left -= bytes;
    return bytes;
  }

  void expectRest(uint64_t bytes) const override {
    if (bytes != left)
      failOnLength(bytes, left);
  }

  std::unique_ptr<Stream> part(uint64_t skipped, uint64_t bytes) const override {
    return std::make_unique<Part>(file, offset + skipped, bytes);
  }

private:
  InputFile file;
  uint64_t offset, left;
};

class Inflater final : public Stream {
public:
  enum class Framing { None, Gzip };

  Inflater(InputFile file, uint64_t offset, uint64_t bytes, Framing framing)
      : file(std::move(file)), offset(offset), end(offset + bytes), packedBytes(bytes),
        framing(framing) {
    // zlib takes the framing as a change to the size of its window.
    if (inflateInit2(&zlib, framing == Framing::Gzip ? MAX_WBITS + 16 : -MAX_WBITS) != Z_OK)
      throw std::bad_alloc();
  }
  Inflater(const Inflater &) = delete;
  Inflater &operator=(const Inflater &) = delete;
  ~Inflater() override { inflateEnd(&zlib); }

  size_t read(std::span<std::byte> room) override {
    size_t done = 0;
    while (done < room.size() && !ended) {
      if (zlib.avail_in == 0)
        refill();
      size_t asked = std::min<size_t>(room.size() - done, INT32_MAX);
      zlib.next_out = reinterpret_cast<Bytef *>(&room[done]);
      zlib.avail_out = asked;
      int status = inflate(&zlib, Z_NO_FLUSH);
      done += asked - zlib.avail_out;
      if (status == Z_STREAM_END)
        startNextMember();
      else if (status != Z_OK)
        fail(NNC_INVALID_ARGUMENT, zlib.msg ? zlib.msg : "unexpected end of file");
    }
    return done;
  }

  void expectRest(uint64_t bytes) const override {
    checkUnpackedSize(packedBytes, bytes);
    if (bytes / kBestDeflateRatio > packedBytes)
      fail(NNC_INVALID_ARGUMENT, "its shape takes ", bytes, " bytes, but it is cut short");
  }

private:
  void refill() {
    packed = file.read(offset, std::min<uint64_t>(end - offset, 1 << 16));
    offset += packed.size();
    zlib.next_in = reinterpret_cast<Bytef *>(packed.data());
    zlib.avail_in = packed.size();
  }

  /// gzip files can be joined end to end. Like gzip, this ignores anything else that follows.
  void startNextMember() {
    ended = framing != Framing::Gzip ||
            file.read(offset - zlib.avail_in, kGzipMagic.size()) != kGzipMagic;
    inflateReset(&zlib);
  }

  InputFile file;
  uint64_t offset, end, packedBytes;
  Framing framing;
  std::string packed;
  z_stream zlib = {};
  bool ended = false;
};

} // namespace

std::string Stream::readText(size_t most) {
  std::string text(most, '\0');
  text.resize(read(std::as_writable_bytes(std::span(text))));
  return text;
}

std::unique_ptr<Stream> streamPart(const InputFile &file, uint64_t offset, uint64_t bytes) {
  return std::make_unique<Part>(file, offset, bytes);
}

std::unique_ptr<Stream> streamInflated(const InputFile &file, uint64_t offset, uint64_t bytes) {
  return std::make_unique<Inflater>(file, offset, bytes, Inflater::Framing::None);
}

std::unique_ptr<Stream> streamUnpacked(const InputFile &file) {
  if (file.read(0, kGzipMagic.size()) == kGzipMagic)
    return std::make_unique<Inflater>(file, 0, file.size(), Inflater::Framing::Gzip);
  return streamPart(file, 0, file.size());
}

void failOnLength(uint64_t needed, uint64_t found) {
  fail(NNC_INVALID_ARGUMENT, "its shape takes ", needed, " bytes, but it has ", found);
}

} // namespace nnc::runtime
