// OpenEXR files, by the format's own library.
#include "tools/data/Image.h"
#include "tools/data/Limits.h"
#include "tools/data/Text.h"

#include <Iex.h>
#include <ImfChannelList.h>
#include <ImfFrameBuffer.h>
#include <ImfHeader.h>
#include <ImfInputFile.h>
#include <ImfOutputFile.h>
#include <ImfStdIO.h>
#include <ImfVersion.h>
#include <array>
#include <memory>

namespace nnc::runtime {
namespace {

/// The file's name for each of the picture's channels.
std::vector<std::string> findChannels(const Imf::ChannelList &channels) {
  std::vector<std::string> names;
  for (auto channel = channels.begin(); channel != channels.end(); ++channel)
    names.emplace_back(channel.name());
  if (names == std::vector<std::string>{"A", "Y"})
    return {"Y", "A"};
  if (names.size() == 1)
    return names;
  for (const char *name : {"R", "G", "B"})
    if (!channels.findChannel(name))
      fail(NNC_INVALID_ARGUMENT, "the OpenEXR image has no channel ", quote(name), "; it has ",
           quoteSome(names));
  return {"R", "G", "B", "A"};
}

/// A channel that the file lacks reads as 1, which suits alpha.
Imf::FrameBuffer interleave(std::span<const std::string> names, const std::byte *samples,
                            const Imath::Box2i &window) {
  Imf::FrameBuffer buffer;
  for (size_t i = 0; i < names.size(); ++i)
    buffer.insert(names[i], Imf::Slice::Make(Imf::FLOAT, samples + i * sizeof(float), window,
                                             names.size() * sizeof(float), 0, 1, 1, 1.0));
  return buffer;
}

/// Whether the library would take just these bytes for a value of that type.
bool fillsAttribute(const std::string &type, std::string_view value) {
  Imf::staticInitialize();
  if (!Imf::Attribute::knownType(type.c_str()))
    return true;
  Imf::StdISStream stream;
  stream.str(std::string(value));
  std::unique_ptr<Imf::Attribute>(Imf::Attribute::newAttribute(type.c_str()))
      ->readValueFrom(stream, static_cast<int>(value.size()), Imf::EXR_VERSION);
  return stream.tellg() == value.size();
}

/// The library would allocate as much as an attribute claims. Each is a name, a type, a length and
/// a value.
void checkAttributes(std::string_view file) {
  constexpr size_t kFirst = 8;
  for (size_t at = kFirst; at < file.size() && file[at] != 0;) {
    size_t name = file.find('\0', at), type = name == file.npos ? name : file.find('\0', name + 1);
    uint32_t length = 0;
    if (type != file.npos)
      at = type + 1 + file.copy(reinterpret_cast<char *>(&length), sizeof(length), type + 1);
    if (type == file.npos || length > std::min<size_t>(file.size() - at, INT32_MAX) ||
        !fillsAttribute(&file[name + 1], file.substr(at, length)))
      throw Iex::InputExc("an attribute has a wrong length");
    at += length;
  }
}

/// Opening a file already takes memory by the sizes in its header, so those are judged first.
Picture makeRoom(Imf::IStream &stream, int64_t fileBytes) {
  // DWA takes a few bits for a flat block of 64 pixels, and then deflates them.
  constexpr int64_t kMostPixelsPerByte = 64 * kBestDeflateRatio;
  // The most, and a buffer has room for them even in a lower picture.
  constexpr int kLinesInChunk = 256;
  constexpr uint64_t kLargestTile = 1 << 13;
  std::array<int, 2> magicAndVersion{};
  stream.read(reinterpret_cast<char *>(magicAndVersion.data()), sizeof(magicAndVersion));
  int version = magicAndVersion[1];
  if (Imf::isMultiPart(version) || Imf::isNonImage(version))
    fail(NNC_INVALID_ARGUMENT, "the OpenEXR image has several parts, or is deep");
  Imf::Header header;
  header.readFrom(stream, version);
  header.sanityCheck(Imf::isTiled(version));
  stream.seekg(0);

  Imath::V2i size = header.dataWindow().size() + Imath::V2i(1);
  uint64_t pixels = uint64_t(size.x) * std::max(size.y, kLinesInChunk), bytes = 0;
  if (header.hasTileDescription()) {
    const Imf::TileDescription &tile = header.tileDescription();
    if (std::max(tile.xSize, tile.ySize) > kLargestTile)
      fail(NNC_INVALID_ARGUMENT, "the OpenEXR image's tiles have a side over ", kLargestTile);
    pixels = std::max(pixels, uint64_t{tile.xSize} * std::max<uint64_t>(tile.ySize, 1));
  }
  for (auto channel = header.channels().begin(); channel != header.channels().end(); ++channel)
    checkUnpackedSize(fileBytes, bytes += std::min<uint64_t>(pixels, kMaxPixels) * sizeof(float));
  return {fileBytes, kMostPixelsPerByte,
          Type::f32, size.y,
          size.x,    std::ssize(findChannels(header.channels()))};
}

} // namespace

Picture decodeExr(std::string_view file) {
  try {
    checkAttributes(file);
    Imf::StdISStream stream;
    stream.str(std::string(file));
    Picture picture = makeRoom(stream, std::ssize(file));
    Imf::InputFile input(stream, /*numThreads=*/0);
    const Imath::Box2i &window = input.header().dataWindow();
    input.setFrameBuffer(
        interleave(findChannels(input.header().channels()), picture.samples.bytes.data(), window));
    input.readPixels(window.min.y, window.max.y);
    return picture;
  } catch (const Iex::BaseExc &error) {
    fail(NNC_INVALID_ARGUMENT,
         "the OpenEXR image is damaged, or of a rare kind: ", quote(error.what()));
  }
}

std::string encodeExr(const Array &pixels, ImageSize size, int channels) {
  Array samples = Array::zeros(Type::f32, pixels.shape);
  for (size_t i = 0; i < pixels.size(); ++i)
    samples.set(i, pixels.get(i) / (isFloat(pixels.type) ? 1 : UINT8_MAX));
  Imf::Header header(size.width, size.height);
  std::vector<std::string> names;
  for (char name : std::string_view(std::array{"Y", "YA", "RGB", "RGBA"}[channels - 1]))
    header.channels().insert(names.emplace_back(1, name), Imf::Channel(Imf::FLOAT));

  Imf::StdOSStream stream;
  { // The file is complete once its writer is gone.
    Imf::OutputFile output(stream, header, /*numThreads=*/0);
    output.setFrameBuffer(interleave(names, samples.bytes.data(), header.dataWindow()));
    output.writePixels(size.height);
  }
  return stream.str();
}

} // namespace nnc::runtime
