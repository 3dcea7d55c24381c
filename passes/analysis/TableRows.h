// What is computed from a table row by row, as an optimizer's step is from a gradient.
#pragma once

#include "passes/analysis/Rows.h"

namespace nnc {

/// Whether each of so many `rows` of the result comes from the same row of each operand. A tensor's
/// rows are equal runs of its elements, whatever its shape.
bool staysInRows(Operation *op, int64_t rows);

} // namespace nnc
