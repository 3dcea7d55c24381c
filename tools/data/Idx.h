// Reads IDX files, the format of MNIST.
#pragma once

#include "tools/data/Elements.h"

namespace nnc::runtime {

/// `input` is as for readElements.
Array readIdx(Stream &stream, const nnc_tensor_info *input);

} // namespace nnc::runtime
