// Finds the entries to which a candidate schedule makes a difference.
#pragma once

#include "dialects/Support.h"

namespace nnc {

class DistinctEntries {
public:
  /// Erases from a module of tile code the entries whose launches an earlier module had, and those
  /// that run too seldom to tune, with their kernels. Returns whether an entry is left.
  bool keepNew(ModuleOp module);

private:
  DenseSet<llvm::hash_code> seen;
};

} // namespace nnc
