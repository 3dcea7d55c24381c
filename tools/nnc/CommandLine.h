// The compiler's command line.
#pragma once

namespace nnc::cli {

/// Returns the exit status.
int runCommandLine(int argc, char **argv);

} // namespace nnc::cli
