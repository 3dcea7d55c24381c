#pragma once

#include "compiler/frontend/Call.h"

namespace nnc::frontend {

Term buildAttention(Call &call);

} // namespace nnc::frontend
