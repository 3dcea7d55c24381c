// Fuses an entry for a single workgroup, which can then repeat it without leaving its kernel.
#pragma once

#include "passes/partition/Fit.h"

namespace nnc::fusion {

struct LoneProgram {
  std::vector<Launch> launches;
  thread::LoopAttr loop;
};

/// Nothing if the entry is too much work for one workgroup. No other entry may have been fused yet,
/// so that the scratch memory there is, is this one's.
std::optional<LoneProgram> fuseAlone(nn::EntryOp entry, const Setting &setting, Buffers &buffers,
                                     Footprints &footprints);

} // namespace nnc::fusion
