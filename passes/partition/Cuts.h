// The places where fusion must stop short. Rules add cuts, and groups are formed from them.
#pragma once

#include "passes/plan/Group.h"

namespace nnc::fusion {

class Cuts {
public:
  /// Reads the `plan.cuts` of the entry's ops.
  static Cuts of(nn::EntryOp entry);
  void attachTo(nn::EntryOp entry) const;
  bool operator==(const Cuts &) const = default;

  // Those that return a bool say whether the cut is new.
  bool setApart(Operation *matmul, Reason reason);
  bool store(Operation *op, Reason reason);
  void storeInBands(Operation *op, Strips strips);
  /// Replaces any earlier delay.
  void delay(Operation *op, int launch, Reason reason);
  bool allowSpills(Operation *firstRoot);

  /// Null if `op` has no cut of this kind.
  plan::CutAttr find(Operation *op, plan::CutKind kind) const { return cuts.lookup({op, kind}); }
  bool isApart(Operation *op) const { return bool(find(op, plan::CutKind::Apart)); }
  bool stores(Operation *op) const { return bool(find(op, plan::CutKind::Store)); }
  /// The first launch in which `op` may run.
  int firstLaunch(Operation *op) const;

private:
  bool add(Operation *op, plan::CutKind kind, Reason reason);

  DenseMap<std::pair<Operation *, plan::CutKind>, plan::CutAttr> cuts;
};

} // namespace nnc::fusion
