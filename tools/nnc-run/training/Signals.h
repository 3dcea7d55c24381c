// Turns Ctrl-C and its kin into a request, so that a run can write its checkpoint first.
#pragma once

namespace nnc::runtime {

/// Catches SIGINT, SIGTERM and SIGHUP. Another of them, a second later or more, ends the process.
void catchStopSignals();
/// The first that came, or 0.
int stopSignal();

} // namespace nnc::runtime
