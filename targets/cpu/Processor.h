// The kinds of x86-64 processor that objects are made for, and the making of one.
#pragma once

#include "targets/Target.h"

#include "llvm/IR/Module.h"
#include "llvm/Target/TargetMachine.h"

namespace nnc::cpu {

struct Processor {
  StringRef name;
  /// Beyond those of every x86-64. LLVM and the manifest use the same names.
  SmallVector<StringRef> features;
  int64_t lanes;
  int64_t registers;

  /// The `requires` of a variant for this processor.
  llvm::json::Object requirements() const;
  /// Null after an error at `loc`.
  std::unique_ptr<llvm::TargetMachine> createMachine(Location loc,
                                                     llvm::CodeGenOptLevel level) const;

  /// Best first.
  static ArrayRef<Processor> all();
  static const Processor &named(StringRef name);
};

/// Compiles `module`. An object with an undefined symbol is an error: no runtime could load it.
FailureOr<std::string> compileObject(Location loc, llvm::Module &module,
                                     llvm::TargetMachine &machine, CodeForm form);

} // namespace nnc::cpu
