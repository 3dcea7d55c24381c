// Where products are in f16, an overflow reaches the results of inference as NaN, or else
// the entry reports it in a control scalar.
#pragma once

#include "tools/nnc-run/Inputs.h"

namespace nnc::runtime {

/// The first row in which the entry's last run had an overflow that its results may not show.
std::optional<uint32_t> rowOfHiddenOverflow(Session &session, const std::string &entry);

/// Fails at the first NaN among the results, or else at `hiddenRow`, unless NaN or infinity in the
/// inputs explains it.
void checkForOverflow(const Session &session, const std::string &entry, const Inputs &inputs,
                      const NamedArrays &results, std::optional<uint32_t> hiddenRow);

} // namespace nnc::runtime
