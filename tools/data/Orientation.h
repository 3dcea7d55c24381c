// How a picture's metadata says that it is to be turned.
#pragma once

#include <string_view>

namespace nnc::runtime {

/// EXIF's code, from 1 to 8: that in `exif`, or else that in `xmp`. Either may be empty or damaged,
/// which gives 1, as viewers have it.
int findOrientation(std::string_view exif, std::string_view xmp);

} // namespace nnc::runtime
