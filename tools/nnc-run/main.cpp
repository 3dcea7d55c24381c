#include "tools/nnc-run/CommandLine.h"

int main(int argc, char **argv) { return nnc::runtime::runCommandLine(argc, argv); }
