#include "passes/loops/Passes.h"

void nnc::addLoopsPasses(OpPassManager &passes) {}
