# The emulators are in the programs of build/bin, and not in those that are installed.

# Links `program` again, with `emulator` and the main function in `source`, and gives that its place.
function(nnc_add_emulator program source emulator)
  add_executable(${program}-emulating ${source})
  target_link_libraries(${program}-emulating PRIVATE ${emulator} ${program}-cli)
  set_target_properties(${program}-emulating PROPERTIES OUTPUT_NAME ${program})
  set_target_properties(${program} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/to-install)
  add_dependencies(${program} ${program}-emulating)
endfunction()

if(NOT APPLE)
  add_subdirectory(metal)
  nnc_add_emulator(nnc-run nnc-run.cpp nnc-metal-emulator)
endif()
if(NNC_BUILD_COMPILER)
  add_subdirectory(cuda)
  nnc_add_emulator(nnc nnc.cpp nnc-cuda-emulator)
  nnc_use_mlir(nnc-emulating)
endif()
