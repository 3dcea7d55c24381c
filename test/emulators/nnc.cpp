// build/bin/nnc, which also has the target `cuda-emulated`.
#include "targets/cuda/Cuda.h"
#include "test/emulators/cuda/Emulated.h"
#include "tools/nnc/CommandLine.h"

int main(int argc, char **argv) {
  nnc::registerTarget(nnc::emulatedTarget(nnc::cudaTarget()));
  return nnc::cli::runCommandLine(argc, argv);
}
