// A learning rate that is negative or not finite, which the device notes in a control scalar.
#pragma once

#include "tools/nnc-run/Session.h"

namespace nnc::runtime {

/// The first step that had one, counted from 0 as a schedule's `step` is.
std::optional<uint64_t> stepOfBadRate(Session &session);
std::string describeBadRate(uint64_t step);

/// Tells the schedule how long the run is, and fails if it can be seen to go wrong before the end.
void prepareSchedule(Session &session, uint64_t steps);

} // namespace nnc::runtime
