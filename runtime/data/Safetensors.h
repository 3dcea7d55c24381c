// Reads and writes safetensors files.
#pragma once

#include "runtime/data/Array.h"

#include <filesystem>
#include <map>

namespace nnc::runtime {

using NamedArrays = std::map<std::string, Array>;

NamedArrays readSafetensors(const std::filesystem::path &path);
void writeSafetensors(const std::filesystem::path &path, const NamedArrays &arrays);

} // namespace nnc::runtime
