// Takes a validation split out of the training data.
#pragma once

#include "tools/nnc-run/Inputs.h"

namespace nnc::runtime {

/// Moves rows from `training` to the result. Which they are follows from the settings, the number
/// of rows and a classifier's labels, and from nothing else.
Inputs holdOut(Inputs &training, const TrainSettings &settings);

} // namespace nnc::runtime
