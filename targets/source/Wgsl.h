// The spellings of WGSL.
#pragma once

#include "targets/source/Language.h"

namespace nnc::source {

/// They need no extension, but for `shuffle`.
Spellings wgslSpellings();

} // namespace nnc::source
