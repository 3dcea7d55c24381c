// The setting `init`, of a layer or of a free parameter.
#pragma once

#include "compiler/frontend/Scope.h"

namespace nnc::frontend {

/// Reads an `init` for a parameter of this shape.
Initializer readInitializer(Scope &scope, const Syntax &syntax, ArrayRef<int64_t> shape);

} // namespace nnc::frontend
