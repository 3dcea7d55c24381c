#include "compiler/Runner.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Errno.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FileUtilities.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Program.h"

#include <atomic>
#include <cstring>
#include <sys/wait.h>

namespace nnc {
namespace {

/// A shell's status for a program that a signal ended is this plus the signal's number.
constexpr int kSignalStatus = 128;

std::atomic<int> stopSignal;
std::atomic<pid_t> child;

void passOn(int number, siginfo_t *origin, void *) {
  stopSignal = number;
  // The terminal has sent its Ctrl-C to both programs.
  bool isFromTerminal = number == SIGINT && origin->si_pid == 0 && origin->si_code != SI_USER;
  if (pid_t running = child; running && !isFromTerminal)
    kill(running, number);
}

} // namespace

StopSignals::StopSignals() {
  struct sigaction action{};
  action.sa_sigaction = passOn;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  for (auto [number, before] : llvm::zip_equal(kStopSignals, previous)) {
    sigaction(number, nullptr, &before);
    // As under nohup, which nnc-run must see too.
    if (number != SIGHUP || before.sa_handler != SIG_IGN)
      sigaction(number, &action, nullptr);
  }
}

StopSignals::~StopSignals() {
  for (auto [number, before] : llvm::zip_equal(kStopSignals, previous))
    sigaction(number, &before, nullptr);
}

llvm::Expected<Runner> Runner::besideThisProgram(const char *argv0) {
  static int anchor;
  SmallString<128> path(llvm::sys::fs::getMainExecutable(argv0, &anchor));
  llvm::sys::path::remove_filename(path);
  llvm::sys::path::append(path, "nnc-run");
  if (!llvm::sys::fs::can_execute(path))
    return llvm::createStringError("this needs '" + path + "', which is missing");
  return Runner(std::string(path));
}

llvm::Expected<int> Runner::run(ArrayRef<std::string> arguments,
                                std::optional<StringRef> outputFile) const {
  SmallVector<StringRef> words{path};
  llvm::append_range(words, arguments);
  if (stopSignal)
    return kSignalStatus + stopSignal;
  std::string problem;
  pid_t started = llvm::sys::ExecuteNoWait(path, words, std::nullopt,
                                           {std::nullopt, outputFile, std::nullopt}, 0, &problem)
                      .Pid;
  if (started == llvm::sys::ProcessInfo::InvalidPid)
    return llvm::createStringError("cannot start nnc-run: " + problem);
  child = started;
  if (stopSignal)
    kill(started, stopSignal);

  int status = 0;
  pid_t ended = llvm::sys::RetryAfterSignal(-1, waitpid, started, &status, 0);
  child = 0;
  if (ended != started)
    return llvm::createStringError("cannot wait for nnc-run: " + llvm::sys::StrError());
  if (WIFEXITED(status))
    return WEXITSTATUS(status);
  if (llvm::is_contained(kStopSignals, WTERMSIG(status)))
    return kSignalStatus + WTERMSIG(status);
  return llvm::createStringError(Twine("nnc-run did not finish: ") + strsignal(WTERMSIG(status)));
}

llvm::Expected<llvm::json::Value> Runner::listDevices() const {
  StopSignals signals;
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
