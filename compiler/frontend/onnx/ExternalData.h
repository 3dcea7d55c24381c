// The tensors that a model keeps in files beside it. No other file can be reached from here.
#pragma once

#include "dialects/Support.h"

#include "llvm/ADT/StringMap.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/MemoryBuffer.h"

namespace nnc::frontend::onnx {

class ExternalData {
public:
  /// `files` keeps them mapped, by their real paths.
  ExternalData(StringRef model, llvm::StringMap<std::unique_ptr<llvm::MemoryBuffer>> &files)
      : model(model), files(files) {}

  /// `keys` are a tensor's `external_data`. An error reads on from the tensor's name.
  llvm::Expected<StringRef> read(const llvm::StringMap<std::string> &keys, uint64_t bytes);

private:
  llvm::Expected<StringRef> open(StringRef location);

  StringRef model;
  llvm::StringMap<std::unique_ptr<llvm::MemoryBuffer>> &files;
  uint64_t bytesMapped = 0, bytesTaken = 0;
};

} // namespace nnc::frontend::onnx
