#include "compiler/frontend/functions/Functions.h"

namespace nnc::frontend {

ArrayRef<FunctionGroup> functionGroups() {
  static const FunctionGroup groups[] = {
      elementwiseFunctions(), activationFunctions(), reductionFunctions(),  shapeFunctions(),
      makingFunctions(),      randomFunctions(),     derivativeFunctions(), layerFunctions(),
      encodingFunctions(),    lossFunctions(),       metricFunctions()};
  return groups;
}

const Function *findFunction(StringRef name) {
  for (const FunctionGroup &group : functionGroups())
    for (const Function &function : group.functions)
      if (function.signature.name == name)
        return &function;
  return nullptr;
}

} // namespace nnc::frontend
