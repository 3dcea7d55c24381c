// A tile of whole rows reads every matrix whole. Where that costs more than storing what passes
// between the layers, a matmul gets a group of its own, which is cut into blocks both ways.
#pragma once

#include "passes/partition/Partition.h"

namespace nnc::fusion {

/// With few rows, a few workgroups would each read all of a matrix while the others stood idle.
void separateLargeMatmuls(Partition &partition);

/// Where whole rows fit only in a low tile, each tile reads all matrices for those few rows. Takes
/// a tiled plan, and says whether it made a cut.
bool separateStarvedMatmuls(Partition &partition, const Plan &plan);

} // namespace nnc::fusion
