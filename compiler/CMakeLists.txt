find_package(yaml-cpp REQUIRED)

nnc_add_library(nnc-compiler nnc-targets yaml-cpp)
