// Refuses a bad output path at the start of a command, and not after its work.
#pragma once

#include "runtime/commands/Session.h"

namespace nnc::runtime {

/// Fails if an output cannot be written, or would replace an input or another output.
void checkDestinations(const Options &options, const Session &session);

/// Also where the file does not exist yet.
bool isSameFile(const std::filesystem::path &a, const std::filesystem::path &b);

} // namespace nnc::runtime
