// The built-in functions. Each is one entry in the table of its group.
#pragma once

#include "compiler/frontend/Call.h"

namespace nnc::frontend {

struct Function {
  Signature signature;
  StringRef summary;
  /// Empty if the function is not supported yet.
  std::function<Term(Call &)> build;
};

struct FunctionGroup {
  StringRef name;
  std::vector<Function> functions;
};

ArrayRef<FunctionGroup> functionGroups();
/// Null if there is no such function.
const Function *findFunction(StringRef name);

FunctionGroup elementwiseFunctions();
FunctionGroup activationFunctions();
FunctionGroup reductionFunctions();
FunctionGroup shapeFunctions();
FunctionGroup makingFunctions();
FunctionGroup randomFunctions();
FunctionGroup derivativeFunctions();
FunctionGroup layerFunctions();
FunctionGroup encodingFunctions();
FunctionGroup lossFunctions();
FunctionGroup metricFunctions();

} // namespace nnc::frontend
