find_package(CLI11 REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(Threads REQUIRED)

# The program NAME, from the sources under the current folder. All but main.cpp make the library
# NAME-cli, from which test/emulators links a second program.
function(nnc_add_program name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(REMOVE_ITEM sources ${CMAKE_CURRENT_SOURCE_DIR}/main.cpp)
  add_library(${name}-cli STATIC ${sources})
  target_link_libraries(${name}-cli PUBLIC nnc-data PRIVATE CLI11::CLI11)
  # On the sources, because a target's definitions must match those of the precompiled header.
  set_source_files_properties(${sources} PROPERTIES COMPILE_DEFINITIONS NNC_VERSION="${NNC_VERSION}")
  add_executable(${name} main.cpp)
  target_link_libraries(${name} PRIVATE ${name}-cli)
endfunction()

add_subdirectory(data)
add_subdirectory(nnc-run)

if(NNC_BUILD_COMPILER)
  add_subdirectory(nnc)

  add_executable(nnc-opt nnc-opt.cpp)
  nnc_use_mlir(nnc-opt)
  target_link_libraries(nnc-opt PUBLIC nnc-compiler)
endif()
