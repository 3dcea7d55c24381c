// Runs one of LLVM's back ends.
#pragma once

#include "dialects/Support.h"

#include "llvm/IR/Module.h"
#include "llvm/Target/TargetMachine.h"

namespace nnc {

/// A machine that makes position-independent code, and fuses products with sums only in
/// `llvm.fmuladd`. The caller has initialized LLVM's target. Null, after an error at `loc`,
/// if LLVM lacks it.
std::unique_ptr<llvm::TargetMachine> createMachine(Location loc, StringRef triple, StringRef cpu,
                                                   StringRef features, llvm::CodeGenOptLevel level);

/// An empty module with the machine's triple and data layout.
std::unique_ptr<llvm::Module> createModule(llvm::LLVMContext &context,
                                           const llvm::TargetMachine &machine);

/// Verifies `module`, and compiles it with no optimization but the back end's own.
FailureOr<std::string> generateCode(Location loc, llvm::Module &module,
                                    llvm::TargetMachine &machine, llvm::CodeGenFileType type);

} // namespace nnc
