// Finds where a NaN could change an entry's outputs without showing in them.
#pragma once

#include "dialects/nn/Globals.h"

namespace nnc {

/// The values whose NaNs may be swallowed, as by a comparison or a cast to an integer, on their way
/// to an output, and are not sure to reach a float output too. The search goes back no further than
/// the results of `sources`.
DenseSet<Value> findHiddenNans(nn::EntryOp entry, const DenseSet<Operation *> &sources,
                               const nn::Globals &globals);

} // namespace nnc
