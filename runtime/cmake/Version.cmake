# The version of the compiler and the packages. include/nnc/runtime.h states it too.
set(NNC_VERSION 0.1.0)
