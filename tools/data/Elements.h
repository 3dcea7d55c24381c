// Reads the elements that follow a binary file's header. They are converted as they come, so the
// host holds the data only once.
#pragma once

#include "tools/data/Rows.h"
#include "tools/data/Stream.h"

namespace nnc::runtime {

struct Layout {
  Type type = Type::u8;
  Shape shape;
  bool bigEndian = false;
  /// Whether the first axis runs fastest.
  bool fortranOrder = false;
};

/// Reads all that is left of the stream: in the type and shape of `input` or, if that is null, as
/// it is stored.
Array readElements(Stream &stream, const Layout &layout, const nnc_tensor_info *input = nullptr);

/// An array in a file, after its header.
struct StoredArray {
  Array read(const nnc_tensor_info *input = nullptr) const {
    return readElements(*stream, layout, input);
  }
  /// Past `mostBytes` the rows stay on the disk, if each can be read from there by itself. `place`
  /// is for later errors.
  Rows readRows(const nnc_tensor_info &input, uint64_t mostBytes, const std::string &place) const;

  std::shared_ptr<Stream> stream;
  Layout layout;
};

} // namespace nnc::runtime
