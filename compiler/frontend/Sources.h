// The files and options that a model is read from.
#pragma once

#include "compiler/frontend/Error.h"

#include "llvm/Support/SourceMgr.h"

#include <map>

namespace nnc::frontend {

namespace onnx {
class File;
}

class Sources {
public:
  /// `path` is the model's, where "-" stands for standard input.
  Sources(llvm::SourceMgr &manager, StringRef path);
  ~Sources();

  /// The model's text comes first, and then each `-D`, so that errors can point into them.
  StringRef add(StringRef text, const Twine &name);
  /// Absolute. A relative `path` starts from the model's folder.
  std::string resolve(StringRef path, Place place) const;
  /// It is read once, however often the model is traced.
  const onnx::File &onnxFile(const std::string &path, Place place);
  /// All that has been read.
  std::vector<std::string> paths() const;

  Location locate(MLIRContext &context, Place place) const;
  /// Emits it as a diagnostic.
  void report(MLIRContext &context, const ModelError &error) const;

  llvm::SourceMgr &manager;
  const std::string path;
  /// Empty for an ONNX file.
  StringRef yaml;
  SmallVector<StringRef> defines;

private:
  std::map<std::string, std::unique_ptr<onnx::File>> onnxFiles;
};

} // namespace nnc::frontend
