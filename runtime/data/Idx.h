// Reads IDX files, the format of MNIST, whether gzipped or not.
#pragma once

#include "runtime/data/Array.h"

#include <filesystem>

namespace nnc::runtime {

Array readIdx(const std::filesystem::path &path);

} // namespace nnc::runtime
