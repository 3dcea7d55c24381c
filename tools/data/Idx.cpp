#include "tools/data/Idx.h"

#include <map>

namespace nnc::runtime {

// Two zeros, a type and a rank; then the sizes and the elements, all big-endian.
StoredArray openIdx(std::unique_ptr<Stream> stream) {
  const std::map<char, Type> types{{0x08, Type::u8},  {0x09, Type::i8},  {0x0B, Type::i16},
                                   {0x0C, Type::i32}, {0x0D, Type::f32}, {0x0E, Type::f64}};
  std::string start = stream->readText(4);
  if (start.size() < 4 || start[0] != 0 || start[1] != 0 || !types.contains(start[2]))
    fail(NNC_INVALID_ARGUMENT,
         "not an IDX file, and its name does not end in .csv, .tsv, .npy, .npz or .safetensors",
         guessFormat(start + stream->readText(32)));

  Layout layout{.type = types.at(start[2]),
                .shape = Shape(static_cast<uint8_t>(start[3])),
                .bigEndian = true};
  for (int64_t &size : layout.shape) {
    std::string bytes = stream->readText(4);
    if (bytes.size() < 4)
      fail(NNC_INVALID_ARGUMENT, "the header is cut short");
    for (char byte : bytes)
      size = size << 8 | static_cast<uint8_t>(byte);
  }
  return {std::move(stream), layout};
}

} // namespace nnc::runtime
