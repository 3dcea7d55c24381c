// Gives CMake a source to attach the precompiled header to.
