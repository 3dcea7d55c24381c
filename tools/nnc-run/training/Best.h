// The weights with the best score so far.
#pragma once

#include "tools/data/Safetensors.h"

namespace nnc::runtime {

struct Best {
  /// Such as `validation_loss`.
  std::string scoreName;
  float score = 0;
  uint64_t step = 0;
  NamedArrays weights;
};

} // namespace nnc::runtime
