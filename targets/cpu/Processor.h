// The kinds of processor that objects are made for, and the making of one.
#pragma once

#include "targets/Target.h"

#include "llvm/IR/Module.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/TargetParser/Triple.h"

namespace nnc::cpu {

struct Processor {
  StringRef name;
  llvm::Triple::ArchType architecture = llvm::Triple::x86_64;
  /// Beyond those of every processor of the architecture. LLVM and the manifest use the same names.
  SmallVector<StringRef> features;
  int64_t lanes;
  int64_t registers;

  StringRef architectureName() const { return llvm::Triple::getArchTypeName(architecture); }
  bool isArm() const { return architecture == llvm::Triple::aarch64; }
  /// The `requires` of a variant for this processor.
  llvm::json::Object requirements() const;
  /// Null after an error at `loc`.
  std::unique_ptr<llvm::TargetMachine> createMachine(Location loc,
                                                     llvm::CodeGenOptLevel level) const;

  /// Best first within an architecture.
  static ArrayRef<Processor> all();
  static const Processor &named(StringRef name);
};

/// Compiles `module`. An object with an undefined symbol is an error: no runtime could load it.
FailureOr<std::string> compileObject(Location loc, llvm::Module &module,
                                     llvm::TargetMachine &machine, CodeForm form);

} // namespace nnc::cpu
