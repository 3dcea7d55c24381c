#include "compiler/Runner.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FileUtilities.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Program.h"

#include <csignal>

namespace nnc {

llvm::Expected<Runner> Runner::besideThisProgram(const char *argv0) {
  static int anchor;
  SmallString<128> path(llvm::sys::fs::getMainExecutable(argv0, &anchor));
  llvm::sys::path::remove_filename(path);
  llvm::sys::path::append(path, "nnc-run");
  if (!llvm::sys::fs::can_execute(path))
    return llvm::createStringError("training needs '" + path + "', which is missing");
  return Runner(std::string(path));
}

llvm::Expected<int> Runner::run(ArrayRef<std::string> arguments,
                                std::optional<StringRef> outputFile) const {
  SmallVector<StringRef> words{path};
  llvm::append_range(words, arguments);
  // Ctrl-C reaches both programs. This one outlives the other, to remove its temporary files.
  auto *previous = std::signal(SIGINT, [](int) {});
  std::string problem;
  int status = llvm::sys::ExecuteAndWait(path, words, std::nullopt,
                                         {std::nullopt, outputFile, std::nullopt}, 0, 0, &problem);
  std::signal(SIGINT, previous);
  if (status < 0)
    return llvm::createStringError("nnc-run did not finish: " + problem);
  return status;
}

llvm::Expected<llvm::json::Value> Runner::listDevices() const {
  SmallString<128> listing;
  if (std::error_code problem = llvm::sys::fs::createTemporaryFile("nnc-devices", "json", listing))
    return llvm::createStringError("cannot make a temporary file: " + problem.message());
  llvm::FileRemover remover(listing);
  llvm::Expected<int> status = run({"devices", "--json"}, listing.str());
  if (!status)
    return status.takeError();
  auto text = llvm::MemoryBuffer::getFile(listing);
  if (*status != 0 || !text)
    return llvm::createStringError("'nnc-run devices' failed");
  return llvm::json::parse((*text)->getBuffer());
}

llvm::Expected<const Target *> Runner::chooseTarget(StringRef device) const {
  llvm::Expected<llvm::json::Value> listing = listDevices();
  if (!listing)
    return listing.takeError();
  const llvm::json::Object *root = listing->getAsObject();
  const llvm::json::Array *devices = root ? root->getArray("devices") : nullptr;
  if (!devices)
    return llvm::createStringError("'nnc-run devices' gave no list");

  // A number is a position among one API's devices, so it does not choose the API.
  if (llvm::all_of(device, llvm::isDigit))
    device = "";
  for (const llvm::json::Value &item : *devices) {
    auto field = [&](StringRef key) {
      return item.getAsObject() ? item.getAsObject()->getString(key).value_or("") : "";
    };
    bool wanted =
        device.empty() ? field("kind") == "gpu" : field("name").contains_insensitive(device);
    if (const Target *target = findTarget(field("api")); target && wanted)
      return target;
  }
  if (!device.empty())
    return llvm::createStringError("no device is called '" + device +
                                   "'; 'nnc-run devices' lists them");
  if (const Target *cpu = findTarget("cpu"))
    return cpu;
  return llvm::createStringError("there is no usable device");
}

} // namespace nnc
