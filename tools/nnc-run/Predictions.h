// An entry's results for a new table or folder, as a table that stands by itself.
#pragma once

#include "tools/nnc-run/Inputs.h"

namespace nnc::runtime {

/// Each row's keys, a classifier's answer and probabilities, and the other results, which all have
/// rows. A row that was dropped has only its keys.
std::string tabulatePredictions(const Session &session, const Inputs &inputs, NamedArrays results,
                                char separator);

} // namespace nnc::runtime
