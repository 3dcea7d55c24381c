find_package(CLI11 REQUIRED)

add_executable(nnc-run nnc-run.cpp)
target_link_libraries(nnc-run PRIVATE nnc-commands CLI11::CLI11
                                      $<TARGET_NAME_IF_EXISTS:nnc-metal-emulator>)

if(NNC_BUILD_COMPILER)
  add_executable(nnc-opt nnc-opt.cpp)
  nnc_use_mlir(nnc-opt)
  target_link_libraries(nnc-opt PUBLIC nnc-compiler)

  add_executable(nnc nnc.cpp)
  nnc_use_mlir(nnc)
  target_link_libraries(nnc PUBLIC nnc-compiler CLI11::CLI11)
  set_source_files_properties(nnc.cpp PROPERTIES COMPILE_DEFINITIONS NNC_VERSION="${PROJECT_VERSION}")
endif()
