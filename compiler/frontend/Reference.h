// Describes the language to people and to editors. All of it comes from the table of functions.
#pragma once

#include "llvm/Support/Error.h"
#include "llvm/Support/raw_ostream.h"

namespace nnc {

/// Each function's signature and summary, by group.
void printFunctionList(llvm::raw_ostream &out);
/// One function, with the notes of its group.
llvm::Error printFunction(llvm::StringRef name, llvm::raw_ostream &out);
/// The page docs/functions.md.
void printFunctionPage(llvm::raw_ostream &out);
/// The JSON Schema of model files, docs/model.schema.json.
void printSchema(llvm::raw_ostream &out);

} // namespace nnc
