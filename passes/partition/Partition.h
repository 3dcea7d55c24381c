// What the rules of partitioning work on.
#pragma once

#include "passes/partition/FormGroups.h"
#include "passes/plan/Setting.h"

namespace nnc::fusion {

/// An entry that holds no plan, and its cuts so far.
struct Partition {
  nn::EntryOp entry;
  const Setting &setting;
  Cuts cuts;

  Plan formGroups() const { return formGroups(cuts); }
  Plan formGroups(const Cuts &with) const {
    return fusion::formGroups(entry, setting.device, with);
  }

  /// The roots of `group` that a delay can move. The others are stored because those need it.
  SmallVector<Operation *> movableRoots(const Group &group) const {
    return llvm::filter_to_vector(group.roots, [&](Operation *op) {
      return isSum(op) || isWrite(op) || fillsTable(op) ||
             (cuts.stores(op) && group.kind != Group::Bands);
    });
  }

private:
  static bool fillsTable(Operation *op) {
    return llvm::any_of(op->getUsers(), [&](Operation *user) {
      return addsToOperand(user) && user->getOperand(0).getDefiningOp() == op;
    });
  }
};

} // namespace nnc::fusion
