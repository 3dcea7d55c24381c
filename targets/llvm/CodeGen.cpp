#include "targets/llvm/CodeGen.h"

#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Verifier.h"
#include "llvm/MC/TargetRegistry.h"

namespace nnc {

std::unique_ptr<llvm::TargetMachine> createMachine(Location loc, StringRef triple, StringRef cpu,
                                                   StringRef features,
                                                   llvm::CodeGenOptLevel level) {
  llvm::Triple parsed(triple);
  std::string problem;
  const llvm::Target *target = llvm::TargetRegistry::lookupTarget(parsed, problem);
  if (!target) {
    emitError(loc) << "this LLVM cannot compile for " << triple << ": " << problem;
    return nullptr;
  }
  return std::unique_ptr<llvm::TargetMachine>(target->createTargetMachine(
      parsed, cpu, features, llvm::TargetOptions(), llvm::Reloc::PIC_, std::nullopt, level));
}

std::unique_ptr<llvm::Module> createModule(llvm::LLVMContext &context,
                                           const llvm::TargetMachine &machine) {
  auto module = std::make_unique<llvm::Module>("kernel", context);
  module->setTargetTriple(machine.getTargetTriple());
  module->setDataLayout(machine.createDataLayout());
  return module;
}

FailureOr<std::string> generateCode(Location loc, llvm::Module &module,
                                    llvm::TargetMachine &machine, llvm::CodeGenFileType type) {
  std::string problems;
  llvm::raw_string_ostream problemStream(problems);
  if (llvm::verifyModule(module, &problemStream))
    return emitError(loc) << "internal error: invalid LLVM IR: " << problems;

  SmallString<0> code;
  llvm::raw_svector_ostream stream(code);
  llvm::legacy::PassManager passes;
  if (machine.addPassesToEmitFile(passes, stream, nullptr, type))
    return emitError(loc) << "internal error: LLVM cannot write this kind of file";
  passes.run(module);
  return std::string(code);
}

} // namespace nnc
