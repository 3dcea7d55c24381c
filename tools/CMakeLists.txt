find_package(CLI11 REQUIRED)

# A program made of NAME.cpp and NAME/*.cpp.
function(nnc_add_program name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}.cpp ${name}/*.cpp)
  add_executable(${name} ${sources})
  # On the sources, because a target's definitions must match those of the precompiled header.
  set_source_files_properties(${sources} PROPERTIES COMPILE_DEFINITIONS NNC_VERSION="${NNC_VERSION}")
  target_link_libraries(${name} PRIVATE CLI11::CLI11)
endfunction()

nnc_add_program(nnc-run)
target_link_libraries(nnc-run PRIVATE nnc-core nnc-commands $<TARGET_NAME_IF_EXISTS:nnc-metal-emulator>)
if(BUILD_SHARED_LIBS AND NOT APPLE)
  # nnc-core leaves it nothing to take from the shared runtime, which the loaders' libraries name.
  target_link_options(nnc-run PRIVATE LINKER:--as-needed)
endif()
if(NNC_INSTALL)
  install(TARGETS nnc-run)
endif()

if(NNC_BUILD_COMPILER)
  add_executable(nnc-opt nnc-opt.cpp)
  nnc_use_mlir(nnc-opt)
  target_link_libraries(nnc-opt PUBLIC nnc-compiler)

  nnc_add_program(nnc)
  add_executable(nnc::nnc ALIAS nnc)
  nnc_use_mlir(nnc)
  target_link_libraries(nnc PUBLIC nnc-compiler)
endif()
