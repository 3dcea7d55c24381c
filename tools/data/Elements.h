// Reads the elements that follow a binary file's header. They are converted as they come, so the
// host holds the data only once.
#pragma once

#include "tools/data/Array.h"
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
Array readElements(Stream &stream, const Layout &layout, const nnc_tensor_info *input);

} // namespace nnc::runtime
