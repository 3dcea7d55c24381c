// Sounds as data. A row is [samples], or [channels, samples].
#pragma once

#include "tools/data/Rows.h"
#include "tools/data/Source.h"

namespace nnc::runtime {

/// One file from its `offset` on, cut into rows. What follows the last whole row is left out.
Rows readSound(const Source &source, const nnc_tensor_info &input);

/// A row for each file, cut or filled up with silence.
Rows readSounds(std::vector<std::filesystem::path> files, const Source &source,
                const nnc_tensor_info &input);

/// In samples a second.
uint32_t readSampleRate(const std::filesystem::path &file);

} // namespace nnc::runtime
