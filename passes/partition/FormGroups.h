// Puts an entry's ops into fusion groups, and the groups into launches.
//
// Maps, views and gathers need no place of their own: whoever wants an element computes it from its
// index. The other ops are *roots*. A root joins the group that holds its operand in registers if
// it keeps that group's rows apart, and otherwise starts in the first launch that can read all its
// operands from memory. So a forward pass, its loss and its backward pass end up in one group
// whatever they are made of, and an op that fuses with nothing is a group of one.
#pragma once

#include "dialects/Device.h"
#include "passes/partition/Cuts.h"
#include "passes/plan/Plan.h"

namespace nnc::fusion {

/// Fuses as much as `cuts` allow. The entry must hold no plan.
Plan formGroups(nn::EntryOp entry, const Device &device, const Cuts &cuts);

} // namespace nnc::fusion
