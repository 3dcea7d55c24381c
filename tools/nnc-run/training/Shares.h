// How much each rank's share of a batch counts, so that together they give one process's gradient.
#pragma once

#include "tools/nnc-run/Session.h"
#include "tools/nnc-run/training/Team.h"

namespace nnc::runtime {

/// Fails unless the team can train the model as one process would, or need not.
void checkCanShare(const Session &session, const Team &team, bool statisticsByRank);

/// The factor of the gradient that `grad` has just made from `rows` rows. If the terms of the loss
/// would need different ones, all ranks get nothing or, with `byRank`, their fraction of the rows.
std::optional<float> weighShare(Session &session, const Team &team, uint32_t rows, bool byRank);

} // namespace nnc::runtime
