#pragma once

#include "mlir/IR/DialectRegistry.h"

namespace nnc {

/// Registers nnc's dialects, and the upstream ones that tile and thread code use.
void registerDialects(mlir::DialectRegistry &registry);

} // namespace nnc
