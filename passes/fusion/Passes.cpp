#include "passes/fusion/Passes.h"

void nnc::addFusionPasses(OpPassManager &passes) {}
