# GROUP/NAME.cpp is a harness for libFuzzer, and becomes the program fuzz-NAME.
string(COMPARE EQUAL "${CMAKE_CXX_COMPILER_ID}" Clang Clang)
nnc_can_build(can "the fuzzers" Clang)
if(NOT can)
  return()
endif()

find_package(nlohmann_json 3.11 REQUIRED)
add_custom_target(fuzzers)

# The remaining arguments are the libraries under test.
function(nnc_add_harnesses group)
  file(GLOB sources CONFIGURE_DEPENDS ${group}/*.cpp)
  foreach(source ${sources})
    cmake_path(GET source STEM name)
    add_executable(fuzz-${name} ${source})
    target_include_directories(fuzz-${name} PRIVATE ${PROJECT_SOURCE_DIR})
    target_link_libraries(fuzz-${name} PRIVATE ${ARGN})
    target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer)
    if(nnc-compiler IN_LIST ARGN)
      nnc_use_mlir(fuzz-${name})
    endif()
    add_dependencies(fuzzers fuzz-${name})
  endforeach()
endfunction()

nnc_add_harnesses(data nnc-data nlohmann_json::nlohmann_json)
nnc_add_harnesses(runtime nnc-core nlohmann_json::nlohmann_json)

if(NNC_BUILD_COMPILER)
  nnc_add_harnesses(compiler nnc-compiler)
elseif(NNC_SANITIZE STREQUAL "fuzz")
  # Only the front end and the layers are instrumented. The dialects and passes come from the ordinary build, one folder up.
  cmake_path(GET CMAKE_BINARY_DIR PARENT_PATH ordinary)
  find_package(MLIR 22.1 REQUIRED CONFIG HINTS /usr/lib/llvm-22/lib/cmake/mlir)
  find_package(yaml-cpp REQUIRED)
  include(../../cmake/OnnxSchema.cmake)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/compiler/frontend/*.cpp
       ${PROJECT_SOURCE_DIR}/layers/*.cpp)
  add_library(nnc-frontend STATIC ${sources})
  target_include_directories(nnc-frontend PUBLIC ${PROJECT_SOURCE_DIR})
  target_include_directories(nnc-frontend SYSTEM PUBLIC ${LLVM_INCLUDE_DIRS} ${ordinary}/generated)
  target_precompile_headers(nnc-frontend PRIVATE ${PROJECT_SOURCE_DIR}/cmake/Precompiled.h)
  target_link_libraries(nnc-frontend PUBLIC ${ordinary}/passes/libnnc-passes.a
                        ${ordinary}/dialects/libnnc-dialects.a MLIR LLVM nnc-onnx-schema yaml-cpp)
  nnc_add_harnesses(compiler nnc-frontend)
endif()
