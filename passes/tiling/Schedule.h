// How the workgroups of a launch share its tiled groups.
#pragma once

#include "passes/plan/Group.h"
#include "passes/plan/Setting.h"

namespace nnc::fusion {

/// Sets the grid of `launch`, the order of its groups, the scalars that it computes ahead of them,
/// and its shared budget.
void scheduleLaunch(Launch &launch, const Setting &setting);

} // namespace nnc::fusion
