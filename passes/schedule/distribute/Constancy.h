// Neighbouring columns often hold the same value, such as the weight of a row that is read from a
// table. A thread that holds several of them computes it once.
#pragma once

#include "dialects/tile/Ops.h"

namespace nnc::distribution {

class Constancy {
public:
  /// A power of two such that `tile` is the same within each aligned run of that many columns.
  int64_t of(Value tile);

private:
  int64_t compute(Value tile);

  DenseMap<Value, int64_t> known;
};

} // namespace nnc::distribution
