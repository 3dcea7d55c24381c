#include "compiler/frontend/Sources.h"

#include "compiler/frontend/onnx/File.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

namespace nnc::frontend {

Sources::Sources(llvm::SourceMgr &manager, StringRef path) : manager(manager), path(path) {}
Sources::~Sources() = default;

StringRef Sources::add(StringRef text, const Twine &name) {
  auto buffer = llvm::MemoryBuffer::getMemBufferCopy(text, name);
  return manager.getMemoryBuffer(manager.AddNewSourceBuffer(std::move(buffer), {}))->getBuffer();
}

std::string Sources::resolve(StringRef given, Place place) const {
  if (given.empty())
    throw ModelError(place, "this path is empty");
  SmallString<256> whole;
  if (!llvm::sys::path::is_absolute(given)) {
    whole = path;
    if (std::error_code error = llvm::sys::fs::make_absolute(whole))
      throw ModelError(place, "cannot find the model's folder: {}", error.message());
    llvm::sys::path::remove_filename(whole);
  }
  llvm::sys::path::append(whole, given);
  llvm::sys::path::remove_dots(whole);
  return std::string(whole);
}

const onnx::File &Sources::onnxFile(const std::string &file, Place place) {
  if (!onnxFiles.contains(file))
    onnxFiles.emplace(file, std::make_unique<onnx::File>(file, manager, place));
  return *onnxFiles.at(file);
}

std::vector<std::string> Sources::paths() const {
  std::vector<std::string> all;
  if (!yaml.empty() && path != "-")
    all.push_back(path);
  for (const auto &[_, file] : onnxFiles)
    llvm::append_range(all, file->paths);
  return all;
}

Location Sources::locate(MLIRContext &context, Place place) const {
  unsigned buffer = place.isValid() ? manager.FindBufferContainingLoc(place) : 0;
  if (buffer == 0)
    return UnknownLoc::get(&context);
  auto [line, column] = manager.getLineAndColumn(place, buffer);
  return FileLineColLoc::get(&context, manager.getMemoryBuffer(buffer)->getBufferIdentifier(), line,
                             column);
}

void Sources::report(MLIRContext &context, const ModelError &error) const {
  InFlightDiagnostic diagnostic =
      emitError(locate(context, error.cause.place), error.cause.message);
  for (const auto &[place, message] : error.notes)
    diagnostic.attachNote(locate(context, place)) << message;
}

} // namespace nnc::frontend
