// The built-in functions. Each is one entry in the table of its group, from which calls are checked
// and docs/functions.md and the schema are written. Summaries and notes are Markdown. A `build`
// function reads the arguments, makes the parameters, and leaves the mathematics to layers/.
#pragma once

#include "compiler/frontend/Call.h"

namespace nnc::frontend {

struct Function {
  Signature signature;
  StringRef summary;
  std::function<Term(Call &)> build;
};

struct FunctionGroup {
  StringRef name;
  std::vector<Function> functions;
  StringRef notes;
};

ArrayRef<FunctionGroup> functionGroups();
SmallVector<StringRef> functionNames();
/// Null if there is no such function.
const Function *findFunction(StringRef name);

FunctionGroup elementwiseFunctions();
FunctionGroup activationFunctions();
FunctionGroup reductionFunctions();
FunctionGroup shapeFunctions();
FunctionGroup makingFunctions();
FunctionGroup randomFunctions();
FunctionGroup augmentationFunctions();
FunctionGroup derivativeFunctions();
FunctionGroup layerFunctions();
FunctionGroup windowFunctions();
FunctionGroup attentionFunctions();
FunctionGroup loopFunctions();
FunctionGroup raggedFunctions();
FunctionGroup tableFunctions();
FunctionGroup encodingFunctions();
FunctionGroup lossFunctions();
FunctionGroup metricFunctions();

} // namespace nnc::frontend
