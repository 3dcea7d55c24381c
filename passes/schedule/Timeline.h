// Numbers the ops of a kernel, to tell when its values are live.
#pragma once

#include "passes/schedule/Allocator.h"

namespace nnc {

class Timeline {
public:
  explicit Timeline(Operation *kernel) { number(kernel); }

  int64_t startOf(Operation *op) const { return spans.at(op).first; }

  /// A value that a loop uses, but does not define, lives until that loop ends.
  Allocator::Life lifeOf(Value value) const {
    Block *block = value.getParentBlock();
    Operation *definition = value.getDefiningOp();
    int64_t first = definition ? spans.at(definition).last : startOf(block->getParentOp());
    int64_t last = first;
    for (Operation *user : value.getUsers()) {
      Operation *outer = block->findAncestorOpInBlock(*user);
      last = std::max(last, outer == user ? startOf(user) : spans.at(outer).last);
    }
    return {first, last};
  }

private:
  void number(Operation *op) {
    int64_t start = now++;
    for (Region &region : op->getRegions())
      for (Operation &inner : region.getOps())
        number(&inner);
    spans[op] = {start, op->getNumRegions() == 0 ? start : now++};
  }

  int64_t now = 0;
  DenseMap<Operation *, Allocator::Life> spans;
};

} // namespace nnc
