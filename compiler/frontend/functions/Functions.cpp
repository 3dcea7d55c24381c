#include "compiler/frontend/functions/Functions.h"

namespace nnc::frontend {

ArrayRef<FunctionGroup> functionGroups() {
  static const FunctionGroup groups[] = {
      elementwiseFunctions(), activationFunctions(), reductionFunctions(),    shapeFunctions(),
      makingFunctions(),      randomFunctions(),     augmentationFunctions(), derivativeFunctions(),
      layerFunctions(),       windowFunctions(),     attentionFunctions(),    loopFunctions(),
      raggedFunctions(),      tableFunctions(),      encodingFunctions(),     lossFunctions(),
      metricFunctions()};
  return groups;
}

SmallVector<StringRef> functionNames() {
  SmallVector<StringRef> names;
  for (const FunctionGroup &group : functionGroups())
    for (const Function &function : group.functions)
      names.push_back(function.signature.name);
  return names;
}

const Function *findFunction(StringRef name) {
  for (const FunctionGroup &group : functionGroups())
    for (const Function &function : group.functions)
      if (function.signature.name == name)
        return &function;
  return nullptr;
}

} // namespace nnc::frontend
