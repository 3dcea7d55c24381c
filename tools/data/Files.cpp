#include "tools/data/Files.h"

#include "tools/data/Limits.h"

#include <algorithm>
#include <cctype>

namespace nnc::runtime {
namespace {

namespace fs = std::filesystem;

constexpr size_t kPipeChunkBytes = 1 << 16;

void checkWholeSize(uint64_t bytes) {
  if (bytes > kMaxWholeFileBytes)
    fail(NNC_INVALID_ARGUMENT, "it is larger than ", kMaxWholeFileBytes >> 30,
         " GiB, the limit for a table, a picture or a pipe; a .npy file can be larger");
}

} // namespace

InputFile::InputFile(const fs::path &path)
    : file(std::make_shared<system::File>(system::File::toRead(path))) {
  if (std::optional<uint64_t> bytes = file->size()) {
    byteCount = *bytes;
    return;
  }
  std::string chunk(kPipeChunkBytes, '\0');
  while (size_t bytes = file->readNext(std::as_writable_bytes(std::span(chunk)))) {
    within(path.string(), [&] { checkWholeSize(contents->size() + bytes); });
    contents->append(chunk, 0, bytes);
  }
  byteCount = contents->size();
  file.reset();
}

InputFile InputFile::inMemory(std::string_view contents) {
  InputFile file;
  *file.contents = contents;
  file.byteCount = contents.size();
  return file;
}

size_t InputFile::read(uint64_t offset, std::span<std::byte> room) const {
  if (offset >= size())
    return 0;
  size_t wanted = std::min<uint64_t>(room.size(), size() - offset);
  if (!file)
    return contents->copy(reinterpret_cast<char *>(room.data()), wanted, offset);
  for (size_t done = 0; done < wanted;) {
    size_t bytes = file->readAt(offset + done, room.subspan(done, wanted - done));
    if (bytes == 0)
      fail(NNC_INVALID_ARGUMENT, "it became shorter while it was read");
    done += bytes;
  }
  return wanted;
}

std::string InputFile::read(uint64_t offset, size_t most) const {
  std::string text(std::min<uint64_t>(most, size()), '\0');
  text.resize(read(offset, std::as_writable_bytes(std::span(text))));
  return text;
}

std::string InputFile::readAll() const {
  checkWholeSize(size());
  return read(0, size());
}

std::string readFile(const fs::path &path) {
  InputFile file(path);
  return within(path.string(), [&] { return file.readAll(); });
}

std::string guessFormat(std::string_view start) {
  constexpr std::pair<std::string_view, const char *> kFormats[] = {
      {"PK\3\4", "a zip archive, such as a .npz, .xlsx or PyTorch file"},
      {"\x93NUMPY", "a .npy file"},
      {"\x1F\x8B", "a gzip file"},
      {"\x89PNG", "a PNG image"},
      {"\xFF\xD8\xFF", "a JPEG image"},
      {"GIF8", "a GIF image"},
      {"RIFF", "a WebP image or a WAV file"},
      {"II*", "a TIFF image"},
      {{"MM\0*", 4}, "a TIFF image"},
      {"fLaC", "a FLAC file"},
      {"ID3", "an MP3 file"},
      {"OggS", "an Ogg file"},
      {"\x89HDF", "an HDF5 file"},
      {"\xD0\xCF\x11\xE0", "an .xls workbook"},
      {"\x80\2", "a Python pickle"},
      {"\x80\4", "a Python pickle"},
      {"<!DOCTYPE", "a web page"},
      {"<!doctype", "a web page"},
      {"version https://git-lfs", "a Git LFS pointer; fetch the real file"}};
  if (start.empty())
    return "; it is empty";
  for (auto [magic, name] : kFormats)
    if (start.starts_with(magic))
      return concat("; it looks like ", name);
  return "";
}

void writeFile(const fs::path &path, std::span<const std::string_view> pieces) {
  if (system::isStream(path)) { // Renaming would replace it.
    system::File stream = system::File::toWrite(path);
    for (std::string_view piece : pieces)
      stream.write(piece);
    return;
  }
  system::Draft draft(path);
  for (std::string_view piece : pieces)
    draft.write(piece);
  draft.commit();
}

void writeFile(const fs::path &path, std::string_view contents) {
  writeFile(path, std::span(&contents, 1));
}

void checkWritable(const fs::path &path) {
  if (system::isStream(path))
    system::checkStreamWritable(path);
  else // A full disk still has room for an empty file.
    system::Draft(path).write(".");
}

bool holdsBytes(const fs::path &path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored) && !fs::is_empty(path, ignored);
}

fs::path withNumber(const fs::path &path, uint32_t number) {
  return path.parent_path() / concat(path.stem().string(), ".", number, path.extension().string());
}

std::string extensionOf(const fs::path &path) {
  std::string extension = path.extension().string();
  for (char &letter : extension)
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return extension;
}

} // namespace nnc::runtime
