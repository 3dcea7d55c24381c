// The ops with which a trip of a loop makes a load or a window, so that another trip can.
#pragma once

#include "dialects/tile/Ops.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"

namespace nnc {

class Recipe {
public:
  /// None unless the operands of `source` follow from the loop's counter, with no other load.
  static std::optional<Recipe> of(Operation *source, scf::ForOp loop);

  Value result() const { return ops.back()->getResult(0); }
  /// Whether it reads shared memory, which only the loop's own trips may index.
  bool gathers() const { return llvm::any_of(ops, llvm::IsaPred<tile::GatherOp>); }
  /// Gives the copy of the result. `values` maps the counter, and what has been cloned already.
  Value clone(OpBuilder &builder, IRMapping &values) const;
  void moveBefore(Operation *place) const;

private:
  /// In the order of the loop.
  SmallVector<Operation *> ops;
};

/// Makes each trip of `loop`, which is replaced, load the tiles of the next one, before `place`.
void loadInTripBefore(scf::ForOp loop, ArrayRef<Recipe> loads, Operation *place);

} // namespace nnc
