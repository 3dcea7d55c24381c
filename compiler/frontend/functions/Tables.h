// The functions that read a table at computed places.
#pragma once

#include "compiler/frontend/Call.h"

namespace nnc::frontend {

Term buildTake(Call &call);
Term buildGather(Call &call);
Term buildEmbedding(Call &call);
Term buildGridSample(Call &call);
Term buildHashGrid(Call &call);

} // namespace nnc::frontend
