// Reads IDX files, the format of MNIST.
#pragma once

#include "tools/data/Elements.h"

namespace nnc::runtime {

StoredArray openIdx(std::unique_ptr<Stream> stream);

} // namespace nnc::runtime
