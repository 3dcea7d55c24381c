// What the harnesses of the whole front end share.
#pragma once

#include "compiler/frontend/Frontend.h"
#include "test/fuzz/Harness.h"

#include "mlir/IR/Diagnostics.h"

/// LLVM's allocators poison memory in their headers, and libLLVM was built not to undo that.
// NOLINTNEXTLINE(clang-diagnostic-reserved-identifier, misc-definitions-in-headers)
extern "C" const char *__asan_default_options() { return "allow_user_poisoning=0"; }

namespace nnc::fuzz {

/// The front end must refuse a bad model itself, and leave nothing to MLIR's verifier.
inline void loadModelAs(const char *name, const uint8_t *data, size_t size) {
  std::string path = writeScratch(name, asText(data, size));
  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  context.getDiagEngine().registerHandler([](mlir::Diagnostic &diagnostic) {
    std::string message = diagnostic.str();
    if (message.starts_with("'nn.") && message.find("' op ") != std::string::npos)
      llvm::report_fatal_error(message.c_str());
  });
  llvm::SourceMgr sources;
  std::ignore = loadModel(context, sources, path);
}

} // namespace nnc::fuzz
