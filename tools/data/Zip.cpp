// The directory is read here, since libzip has no static build, and minizip 1.1 misreads the 64-bit
// sizes that NumPy writes from 2 GiB on.
#include "tools/data/Zip.h"

#include "tools/data/Limits.h"
#include "tools/data/Text.h"

#include <algorithm>
#include <utility>
#include <zlib.h>

namespace nnc::runtime {
namespace {

using Entry = Zip::Entry;

void require(bool sound) {
  if (!sound)
    fail(NNC_INVALID_ARGUMENT, "the archive is damaged");
}

/// One of zip's structures, whose fields are little-endian numbers at fixed offsets.
class Record {
public:
  Record(const InputFile &file, uint64_t offset, size_t size, std::string_view signature = "")
      : bytes(file.read(offset, size)), end(offset + size) {
    require(bytes.size() == size && bytes.starts_with(signature));
  }

  uint64_t field(size_t offset, size_t size) const {
    uint64_t value = 0;
    require(offset + size <= bytes.size());
    bytes.copy(reinterpret_cast<char *>(&value), size, offset);
    return value;
  }

  std::string bytes;
  uint64_t end;
};

class Member final : public Stream {
public:
  Member(const InputFile &file, const Entry &entry) : left(entry.bytes), expected(entry.checksum) {
    constexpr uint64_t kEncrypted = 1, kStored = 0;
    if (entry.flags & kEncrypted)
      fail(NNC_INVALID_ARGUMENT, "it is encrypted");
    if (entry.method != kStored && entry.method != Z_DEFLATED)
      fail(NNC_INVALID_ARGUMENT, "it is compressed in a way that numpy.savez_compressed never is");
    Record header(file, entry.headerOffset, 30, "PK\3\4");
    uint64_t start = header.end + header.field(26, 2) + header.field(28, 2);
    require(start <= file.size() && entry.packedBytes <= file.size() - start);
    checkUnpackedSize(entry.packedBytes, left);
    require(entry.method == kStored ? left == entry.packedBytes
                                    : left / kBestDeflateRatio <= entry.packedBytes);
    contents =
        (entry.method == kStored ? streamPart : streamInflated)(file, start, entry.packedBytes);
  }

  size_t read(std::span<std::byte> room) override {
    room = room.first(std::min<uint64_t>(room.size(), left));
    if (room.empty())
      return 0;
    require(within("the archive is damaged", [&] { return contents->read(room); }) == room.size());
    checksum = crc32_z(checksum, reinterpret_cast<const Bytef *>(room.data()), room.size());
    left -= room.size();
    require(left != 0 || checksum == expected);
    return room.size();
  }

  void expectRest(uint64_t bytes) const override {
    if (bytes != left)
      failOnLength(bytes, left);
  }

private:
  std::unique_ptr<Stream> contents;
  uint64_t left, expected, checksum = 0;
};

/// Its offset and its number of entries, from the record that only a comment may follow.
std::pair<uint64_t, uint64_t> findDirectory(const InputFile &file, std::string_view kind) {
  constexpr uint64_t kEndBytes = 22, kLocatorBytes = 20, kTailBytes = kEndBytes + UINT16_MAX;
  constexpr std::string_view kLocator = "PK\6\7";
  uint64_t tail = file.size() - std::min(file.size(), kTailBytes);
  size_t found = file.read(tail, kTailBytes).rfind("PK\5\6");
  if (std::string start = file.read(0, 32); found == std::string::npos)
    fail(NNC_INVALID_ARGUMENT, "not ", kind, ", or cut short",
         start.starts_with("PK") ? "" : guessFormat(start));

  uint64_t locator = tail + found - kLocatorBytes;
  if (tail + found < kLocatorBytes || file.read(locator, kLocator.size()) != kLocator) {
    Record end(file, tail + found, kEndBytes);
    return {end.field(16, 4), end.field(10, 2)};
  }
  Record wideEnd(file, Record(file, locator, kLocatorBytes).field(8, 8), 56, "PK\6\6");
  return {wideEnd.field(48, 8), wideEnd.field(32, 8)};
}

/// Each extra has a tag and a length. One holds the numbers that 32 bits could not.
void widen(Entry &entry, const Record &extras) {
  constexpr uint64_t kZip64Tag = 1;
  size_t at = 0;
  while (at + 4 <= extras.bytes.size() && extras.field(at, 2) != kZip64Tag)
    at += 4 + extras.field(at + 2, 2);
  for (uint64_t *number : {&entry.bytes, &entry.packedBytes, &entry.headerOffset})
    if (*number == UINT32_MAX)
      *number = extras.field(4 + std::exchange(at, at + 8), 8);
}

} // namespace

Zip::Zip(InputFile given, std::string_view kind) : file(std::move(given)) {
  auto [offset, count] = findDirectory(file, kind);
  for (uint64_t i = 0; i < count; ++i)
    offset = readEntry(offset);
}

std::unique_ptr<Stream> Zip::open(const Entry &entry) const {
  return std::make_unique<Member>(file, entry);
}

uint64_t Zip::readEntry(uint64_t offset) {
  Record fixed(file, offset, 46, "PK\1\2");
  Record name(file, fixed.end, fixed.field(28, 2)), extras(file, name.end, fixed.field(30, 2));
  Entry entry{.flags = fixed.field(8, 2),
              .method = fixed.field(10, 2),
              .checksum = fixed.field(16, 4),
              .packedBytes = fixed.field(20, 4),
              .bytes = fixed.field(24, 4),
              .headerOffset = fixed.field(42, 4)};
  widen(entry, extras);
  if (!entries.emplace(name.bytes, entry).second)
    fail(NNC_INVALID_ARGUMENT, "two of its members are named ", quote(name.bytes));
  return extras.end + fixed.field(32, 2);
}

} // namespace nnc::runtime
