#include "compiler/frontend/onnx/ExternalData.h"

#include "compiler/frontend/onnx/File.h"

#include <filesystem>

namespace nnc::frontend::onnx {
namespace {

namespace fs = std::filesystem;

llvm::Error problemWith(StringRef location, const Twine &cause) {
  return llvm::createStringError("has its data in '" + printable(location) + "', " + cause);
}

bool liesIn(const fs::path &file, const fs::path &folder) {
  return !folder.empty() && std::ranges::mismatch(folder, file).in1 == folder.end();
}

} // namespace

llvm::Expected<StringRef> ExternalData::open(StringRef location) {
  fs::path relative(location.str());
  if (location.contains('\0') || relative.has_root_path() || llvm::is_contained(relative, ".."))
    return problemWith(location, "which is outside the model's folder");
  std::error_code problem, ignored;
  fs::path folder = fs::absolute(model.str(), ignored).parent_path();
  fs::path file = fs::canonical(folder / relative, problem);
  if (problem)
    return problemWith(location, "which cannot be opened: " + problem.message());
  // In a cache such as Hugging Face's, the model and its data are both links into another folder.
  if (!liesIn(file, fs::canonical(folder, ignored)) &&
      file.parent_path() != fs::canonical(model.str(), ignored).parent_path())
    return problemWith(location, "which is a link out of the model's folder");
  if (!fs::is_regular_file(file, ignored))
    return problemWith(location, "which is not a plain file");

  if (!files.contains(file.string())) {
    auto bytes =
        llvm::MemoryBuffer::getFile(file.string(), false, /*RequiresNullTerminator=*/false);
    if (!bytes)
      return problemWith(location, "which cannot be opened: " + bytes.getError().message());
    bytesMapped += (*bytes)->getBufferSize();
    files[file.string()] = std::move(*bytes);
  }
  return files.at(file.string())->getBuffer();
}

llvm::Expected<StringRef> ExternalData::read(const llvm::StringMap<std::string> &keys,
                                             uint64_t bytes) {
  // Or else a small file could stand for any amount of weights.
  constexpr uint64_t kMostSharing = 4;
  std::string location = keys.lookup("location");
  uint64_t offset = 0;
  for (auto [key, number] : {std::pair("offset", &offset), std::pair("length", &bytes)})
    if (keys.contains(key) && StringRef(keys.at(key)).getAsInteger(10, *number))
      return problemWith(location, Twine("but its ") + key + " is no number");
  llvm::Expected<StringRef> file = open(location);
  if (!file)
    return file;
  if (offset > file->size() || bytes > file->size() - offset)
    return problemWith(location, "which ends too early");
  bytesTaken += bytes;
  if (bytesTaken > kMostSharing * bytesMapped)
    return problemWith(location, "where too many tensors overlap");
  return file->substr(offset, bytes);
}

} // namespace nnc::frontend::onnx
