cmake_minimum_required(VERSION 3.25)
project(nnc VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)

option(NNC_BUILD_COMPILER "Build nnc and nnc-opt, which need MLIR" ON)
set(NNC_DEPS "" CACHE PATH "Prefix that holds SPIRV-Tools, and the headers of Vulkan and wgpu-native")

add_compile_options(-Wall -Wextra -Wno-unused-parameter -Wno-missing-field-initializers)

add_subdirectory(runtime)
if(NNC_BUILD_COMPILER)
  include(cmake/Compiler.cmake)
  add_subdirectory(dialects)
  add_subdirectory(passes)
  add_subdirectory(targets)
  add_subdirectory(compiler)
endif()
add_subdirectory(tools)
add_subdirectory(test)
