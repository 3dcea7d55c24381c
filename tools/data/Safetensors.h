// Reads and writes safetensors files.
#pragma once

#include "tools/data/Array.h"
#include "tools/data/Files.h"

#include <map>

namespace nnc::runtime {

using NamedArrays = std::map<std::string, Array>;
using Metadata = std::map<std::string, std::string>;

/// Also gives the file's metadata, if `metadata` is not null.
NamedArrays readSafetensors(const std::filesystem::path &path, Metadata *metadata = nullptr);
NamedArrays readSafetensors(InputFile file, Metadata *metadata);
void writeSafetensors(const std::filesystem::path &path, const NamedArrays &arrays,
                      const Metadata &metadata = {});

} // namespace nnc::runtime
