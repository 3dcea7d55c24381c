// The `plan` dialect. Attrs.td and Ops.td describe it.
#pragma once

#include "dialects/nn/Ops.h"
#include "dialects/thread/Ops.h"

#include "dialects/plan/Enums.h.inc"
#define GET_ATTRDEF_CLASSES
#include "dialects/plan/Attrs.h.inc"

#include "dialects/plan/Dialect.h.inc"
#define GET_OP_CLASSES
#include "dialects/plan/Ops.h.inc"

namespace nnc::plan {

/// The dialect, which has an accessor for each of its attributes on other ops.
inline PlanDialect &dialectOf(Operation *op) {
  return *op->getContext()->getLoadedDialect<PlanDialect>();
}

/// A clause for users that follows "because", such as "it needs a sum over all rows".
StringRef explain(Reason reason);

} // namespace nnc::plan
