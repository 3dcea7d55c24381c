// The main function of build/bin/nnc-run, which also has the device `metal-emulated`.
#include "test/emulators/metal/Emulator.h"
#include "tools/nnc-run/CommandLine.h"

#include <string>

using namespace nnc::runtime;

int main(int argc, char **argv) {
  // Only where it is named in full, so that tests also see a machine that has no Metal.
  std::string name(metal::kEmulatorName);
  for (int i = 1; i < argc; ++i)
    if (argv[i] == name || argv[i] == "--device=" + name)
      metal::useEmulator();
  return runCommandLine(argc, argv);
}
