find_package(yaml-cpp REQUIRED)

nnc_tablegen(Passes.td Passes.h.inc -gen-pass-decls -name Compiler)

nnc_add_library(nnc-compiler nnc-targets yaml-cpp)
