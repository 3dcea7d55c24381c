#include "tools/nnc/CommandLine.h"

int main(int argc, char **argv) { return nnc::cli::runCommandLine(argc, argv); }
