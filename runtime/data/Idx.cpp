#include "runtime/data/Idx.h"

#include "runtime/data/Files.h"

#include <algorithm>
#include <map>

namespace nnc::runtime {
namespace {

/// Two zeros, a type and a rank; then the sizes and the elements, all big-endian.
Array parse(std::span<const std::byte> file) {
  const std::map<int, Type> types{{0x08, Type::u8},  {0x09, Type::i8},  {0x0B, Type::i16},
                                  {0x0C, Type::i32}, {0x0D, Type::f32}, {0x0E, Type::f64}};
  auto byte = [&](size_t index) { return std::to_integer<int64_t>(file[index]); };
  if (file.size() < 4 || byte(0) != 0 || byte(1) != 0 || !types.contains(byte(2)))
    fail(NNC_INVALID_ARGUMENT, "not an IDX file, and its name says no other format; the others are "
                               ".safetensors, and images with 'as'");

  Array array{.type = types.at(byte(2))};
  size_t headerBytes = 4 + 4 * byte(3);
  if (file.size() < headerBytes)
    fail(NNC_INVALID_ARGUMENT, "the header is cut short");
  for (size_t at = 4; at < headerBytes; at += 4)
    array.shape.push_back(byte(at) << 24 | byte(at + 1) << 16 | byte(at + 2) << 8 | byte(at + 3));

  std::span data = file.subspan(headerBytes);
  size_t width = sizeOf(array.type);
  if (size_t needed = countElements(array.shape) * width; needed != data.size())
    fail(NNC_INVALID_ARGUMENT, "its shape ", toString(array.shape), " takes ", needed,
         " bytes, but it has ", data.size());
  array.bytes.assign(data.begin(), data.end());
  for (size_t at = 0; width > 1 && at < data.size(); at += width)
    std::ranges::reverse(std::span(array.bytes).subspan(at, width));
  return array;
}

} // namespace

Array readIdx(const std::filesystem::path &path) {
  std::string file = readMaybeCompressed(path);
  return within(path.string(), [&] { return parse(std::as_bytes(std::span(file))); });
}

} // namespace nnc::runtime
