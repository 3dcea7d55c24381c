# The version of the compiler, the runtime and the packages.
set(NNC_VERSION 0.1.0)
