target_sources(nnc-core PRIVATE Driver.cpp)

if(APPLE)
  target_sources(nnc-core PRIVATE Framework.mm)
  set_source_files_properties(Framework.mm TARGET_DIRECTORY nnc-core
                              PROPERTIES COMPILE_OPTIONS -fobjc-arc)
endif()
if(APPLE OR NOT NNC_BUILD_TOOLS)
  return()
endif()

# The emulator is a part of nnc-run only. It carries the headers that kernels include as strings.
set(headers "")
foreach(name metal_stdlib Thread.h)
  file(READ emulated/${name} text)
  string(APPEND headers "{\"${name}\", R\"text(${text})text\"},\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS emulated/${name})
endforeach()
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/runtime/metal/emulated/Headers.inc
     CONTENT "@headers@" @ONLY)

file(GLOB sources CONFIGURE_DEPENDS emulated/*.cpp)
add_library(nnc-metal-emulator STATIC ${sources})
set_source_files_properties(emulated/Threadgroup.cpp PROPERTIES COMPILE_OPTIONS -O2)
target_include_directories(nnc-metal-emulator PRIVATE ${PROJECT_BINARY_DIR}/generated)
target_compile_definitions(nnc-metal-emulator INTERFACE NNC_METAL_EMULATOR)
target_link_libraries(nnc-metal-emulator PRIVATE nnc-runtime)
