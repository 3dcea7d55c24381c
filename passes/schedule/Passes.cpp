#include "passes/schedule/Passes.h"

void nnc::addPlacementPasses(OpPassManager &passes) {}
void nnc::addSchedulePasses(OpPassManager &passes) {}
