# The emulators are in the programs of build/bin, and not in those that are installed.

# Links `program` again, from `main` and the remaining arguments, and gives that its place.
function(nnc_relink program main)
  add_executable(${program}-emulating ${main})
  target_link_libraries(${program}-emulating PRIVATE ${ARGN} ${program}-cli)
  set_target_properties(${program}-emulating PROPERTIES OUTPUT_NAME ${program})
  set_target_properties(${program} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/to-install)
  add_dependencies(${program} ${program}-emulating)
endfunction()

if(NOT APPLE)
  add_subdirectory(metal)
  nnc_relink(nnc-run MetalMain.cpp nnc-metal-emulator)
endif()

if(NNC_BUILD_COMPILER)
  nnc_can_build(can "the simulated GPU" NNC_VULKAN_INCLUDE)
  if(can)
    add_subdirectory(vulkan)
  endif()

  add_subdirectory(cuda)
  # Nothing refers to it, so a linker would leave it in an archive.
  add_library(nnc-register-cuda OBJECT RegisterCuda.cpp)
  nnc_use_mlir(nnc-register-cuda)
  target_link_libraries(nnc-register-cuda PUBLIC nnc-cuda-emulator)
  nnc_relink(nnc ${PROJECT_SOURCE_DIR}/tools/nnc/main.cpp nnc-register-cuda)
  target_link_libraries(nnc-opt PRIVATE nnc-register-cuda)
endif()
