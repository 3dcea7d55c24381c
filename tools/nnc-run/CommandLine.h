// The command line of nnc-run, which runs, trains and times a bundle. docs/running.md is the
// manual.
#pragma once

namespace nnc::runtime {

/// Returns the exit status.
int runCommandLine(int argc, char **argv);

} // namespace nnc::runtime
