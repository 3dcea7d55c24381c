// Batch normalization, and the running statistics that it keeps beside its parameters.
#pragma once

#include "compiler/frontend/Call.h"

namespace nnc::frontend {

Term buildBatchNorm(Call &call);

/// Writes the statistics' new values, for the calls that `results` are computed from.
void writeStatistics(Trace &trace, ValueRange results);

} // namespace nnc::frontend
