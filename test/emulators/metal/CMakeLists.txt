# The emulator carries the headers that kernels include as strings.
set(headers "")
foreach(name metal_stdlib Thread.h)
  file(READ ${name} text)
  string(APPEND headers "{\"${name}\", R\"text(${text})text\"},\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${name})
endforeach()
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/test/emulators/metal/Headers.inc
     CONTENT "@headers@" @ONLY)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(nnc-metal-emulator STATIC ${sources})
set_source_files_properties(Threadgroup.cpp PROPERTIES COMPILE_OPTIONS -O2)
target_include_directories(nnc-metal-emulator PRIVATE ${PROJECT_BINARY_DIR}/generated)
target_link_libraries(nnc-metal-emulator PRIVATE nnc-run-cli)
