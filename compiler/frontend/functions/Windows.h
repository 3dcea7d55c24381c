// Convolutions and pooling. Each is a sum or a maximum over windows, and windows are a view.
#pragma once

#include "compiler/frontend/Call.h"

namespace nnc::frontend {

Term buildConv1d(Call &call);
Term buildConv2d(Call &call);
Term buildConvTranspose2d(Call &call);
Term buildMaxPool2d(Call &call);
Term buildAvgPool2d(Call &call);

} // namespace nnc::frontend
