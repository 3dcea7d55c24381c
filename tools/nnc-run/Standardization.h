// Gives a model that calls `standardize` the statistics of its training data.
#pragma once

#include "tools/nnc-run/Inputs.h"

namespace nnc::runtime {

constexpr const char *kMeasure = "measure";

bool standardizes(const Session &session);

/// Does nothing if the weights came with all their statistics, since they were trained on those.
void measureIfNew(Session &session, const Inputs &training);

} // namespace nnc::runtime
