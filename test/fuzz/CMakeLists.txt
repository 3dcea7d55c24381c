# GROUP/NAME.cpp is a harness for libFuzzer, and becomes the program fuzz-NAME.
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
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
    add_dependencies(fuzzers fuzz-${name})
  endforeach()
endfunction()

nnc_add_harnesses(data nnc-data nlohmann_json::nlohmann_json)
nnc_add_harnesses(runtime nnc-core nlohmann_json::nlohmann_json)
