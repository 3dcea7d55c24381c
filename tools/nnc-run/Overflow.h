// Where products are in f16, an overflow reaches the results of inference as NaN.
#pragma once

#include "tools/nnc-run/Inputs.h"

namespace nnc::runtime {

/// Fails at the first NaN among the results that no NaN or infinity in the inputs explains.
void checkForOverflow(const Session &session, const std::string &entry, const Inputs &inputs,
                      const NamedArrays &results);

} // namespace nnc::runtime
