// Gathers the data that entries read, from --input or from a split of the model's `data`.
#pragma once

#include "tools/nnc-run/Inputs.h"

namespace nnc::runtime {

/// From --input if that is given and `split` is not "test", and otherwise from `split`, which may
/// be empty. With the split "train" it is training data either way, whose names may number its
/// classes. `known` comes from the weights or the checkpoint, or from the training data.
Inputs gatherInputs(const Session &session, std::span<const std::string> entries,
                    const Options &options, const std::string &split, const Conventions &known);

/// The entries whose inputs make up the training data.
std::vector<std::string> entriesOfTraining(const Session &session);

/// For a command that runs one entry. Here `split` may be "validation", and "train" lacks those
/// rows.
Inputs gatherToRun(const Session &session, const std::string &entry, const Options &options,
                   const std::string &split);

} // namespace nnc::runtime
