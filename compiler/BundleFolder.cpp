// Puts a bundle on disk. Kernel files are named after their contents, so new ones can stand beside
// the old until one rename of the manifest switches from the old bundle to the new.

#include "compiler/Bundle.h"
#include "compiler/ManifestText.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Process.h"

#include <fstream>
#include <set>

namespace nnc {
namespace {

namespace fs = std::filesystem;
namespace json = llvm::json;

llvm::Error cannotWrite(const fs::path &path, const Twine &cause) {
  return llvm::createStringError("cannot write '" + path.string() + "': " + cause);
}

const json::Value &memberOf(const json::Value &value, StringRef key) {
  static const json::Value kAbsent(nullptr);
  const json::Value *found = value.getAsObject() ? value.getAsObject()->get(key) : nullptr;
  return found ? *found : kAbsent;
}

const json::Array &listIn(const json::Value &value, StringRef key) {
  static const json::Array kAbsent;
  const json::Array *list = memberOf(value, key).getAsArray();
  return list ? *list : kAbsent;
}

/// The kernel files of the bundle in `folder`, if it holds one.
std::optional<std::set<std::string>> kernelFilesIn(const fs::path &folder) {
  auto file = llvm::MemoryBuffer::getFile((folder / kManifestFile.str()).string());
  if (!file)
    return std::nullopt;
  std::optional<json::Value> parsed = llvm::expectedToOptional(json::parse((*file)->getBuffer()));
  const json::Object *manifest = parsed ? parsed->getAsObject() : nullptr;
  if (!manifest || !manifest->getInteger("format") || !manifest->getString("api") ||
      !manifest->getArray("variants"))
    return std::nullopt;

  std::set<std::string> names;
  auto addKernelsOf = [&](const json::Value &program) {
    for (const json::Value &kernel : listIn(program, "kernels"))
      if (auto name = memberOf(kernel, "file").getAsString(); name && !name->contains('/'))
        names.insert(name->str());
  };
  for (const json::Value &variant : *manifest->getArray("variants")) {
    addKernelsOf(variant);
    llvm::for_each(listIn(variant, "candidates"), addKernelsOf);
  }
  return names;
}

llvm::Error writeFile(const fs::path &path, StringRef bytes) {
  std::ofstream file(path, std::ios::binary);
  file.write(bytes.data(), std::streamsize(bytes.size()));
  file.close();
  return file ? llvm::Error::success() : cannotWrite(path, llvm::errnoAsErrorCode().message());
}

llvm::Error writeFiles(const Bundle &bundle, const fs::path &folder) {
  for (const auto &[name, bytes] : bundle.files)
    if (llvm::Error error = writeFile(folder / name, bytes))
      return error;
  return writeFile(folder / kManifestFile.str(), manifestText(json::Object(bundle.manifest)));
}

llvm::Error move(const fs::path &from, const fs::path &to) {
  std::error_code problem;
  fs::rename(from, to, problem);
  return problem ? cannotWrite(to, problem.message()) : llvm::Error::success();
}

llvm::Error replaceBundle(const Bundle &bundle, const fs::path &staging, const fs::path &folder) {
  std::set<std::string> oldFiles = kernelFilesIn(folder).value_or(std::set<std::string>());
  for (const std::string &name : llvm::make_first_range(bundle.files))
    if (llvm::Error error = move(staging / name, folder / name))
      return error;
  if (llvm::Error error = move(staging / kManifestFile.str(), folder / kManifestFile.str()))
    return error;
  std::error_code ignored;
  for (const std::string &name : oldFiles)
    if (!bundle.files.contains(name) && name != kManifestFile &&
        fs::is_regular_file(folder / name, ignored))
      fs::remove(folder / name, ignored);
  return llvm::Error::success();
}

} // namespace

llvm::Error checkBundleFolder(const fs::path &folder) {
  std::error_code problem;
  if (!fs::exists(folder, problem))
    return llvm::Error::success();
  if (fs::is_directory(folder, problem) && (fs::is_empty(folder, problem) || kernelFilesIn(folder)))
    return llvm::Error::success();
  return cannotWrite(folder, "it exists and is not a bundle; choose another folder with -o");
}

llvm::Error writeBundle(const Bundle &bundle, const fs::path &destination) {
  fs::path folder = destination.has_filename() ? destination : destination.parent_path();
  if (llvm::Error error = checkBundleFolder(folder))
    return error;

  // Renaming needs the staged files on the folder's own file system.
  std::error_code problem;
  bool exists = fs::exists(folder, problem);
  fs::path staging = (exists ? folder : folder.parent_path()) /
                     llvm::formatv(".nnc-{0}-{1:x-}", llvm::sys::Process::getProcessId(),
                                   llvm::sys::Process::GetRandomNumber())
                         .str();
  fs::create_directories(staging, problem);
  if (problem)
    return cannotWrite(folder, problem.message());
  llvm::scope_exit cleanUp([&] { fs::remove_all(staging, problem); });

  if (llvm::Error error = writeFiles(bundle, staging))
    return error;
  return exists ? replaceBundle(bundle, staging, folder) : move(staging, folder);
}

} // namespace nnc
