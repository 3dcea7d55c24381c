// Convolutions, pooling and upsampling. Each is a sum or a maximum over views of an image.
#pragma once

#include "compiler/frontend/Call.h"

namespace nnc::frontend {

Term buildConv1d(Call &call);
Term buildConv2d(Call &call);
Term buildConvTranspose2d(Call &call);
Term buildMaxPool2d(Call &call);
Term buildAvgPool2d(Call &call);
Term buildUpsample2d(Call &call);

} // namespace nnc::frontend
